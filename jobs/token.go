package jobs

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base32"
	"fmt"
	"regexp"
	"strings"
)

// Each secret has a prefix, so that a scanner can find one that has leaked.
const (
	ownerPrefix = "assay_o_"
	viewPrefix  = "assay_v_"
	agentPrefix = "assay_a_"
	keyPrefix   = "assay_k_"
)

var ownerTokenForm = regexp.MustCompile(`^` + ownerPrefix + `[A-Z2-7]{26,64}$`)

// NewOwnerToken draws a token that can own any number of runs.
func NewOwnerToken() string { return ownerPrefix + rand.Text() }

// IsOwnerToken reports whether token has the form of one from NewOwnerToken.
func IsOwnerToken(token string) bool { return ownerTokenForm.MatchString(token) }

func newID() string { return strings.ToLower(rand.Text()[:16]) }

func digest(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// viewToken is derived, so that an owner can get the link again although only its hash is stored.
func viewToken(ownerToken, runID string, linkNumber int) string {
	return viewPrefix + derive(ownerToken, runID, linkNumber)
}

func agentToken(ownerToken, runID string) string {
	return agentPrefix + derive(ownerToken, runID, "agent")
}

func derive(ownerToken, runID string, use any) string {
	mac := hmac.New(sha256.New, []byte(ownerToken))
	fmt.Fprintf(mac, "%s %v", runID, use)
	return base32.StdEncoding.EncodeToString(mac.Sum(nil))[:26]
}

// Access is what a caller may do with a run.
type Access struct {
	View, Manage bool
	// ViewToken is set for a caller who showed it or the owner token.
	ViewToken string
	// OwnerToken is set with Manage.
	OwnerToken string
	// AgentToken is set with Manage, for an open run.
	AgentToken string
}

// Access returns the most that any of tokens allows.
func (r Run) Access(tokens ...string) Access {
	access := Access{View: r.Public}
	for _, token := range tokens {
		hash := digest(token)
		if subtle.ConstantTimeCompare(hash, r.ownerHash) == 1 {
			access = Access{View: true, Manage: true, ViewToken: viewToken(token, r.ID, r.linkNumber), OwnerToken: token}
			if r.agentHash != nil {
				access.AgentToken = agentToken(token, r.ID)
			}
			return access
		}
		if subtle.ConstantTimeCompare(hash, r.viewHash) == 1 {
			access = Access{View: true, ViewToken: token}
		}
	}
	return access
}
