// Package attest publishes a report's result with its hash: an audit to EAS on Sepolia, and a
// verdict to Solana's Agent Registry or as an ERC-8004 validation. An attestation shows who
// published a report and when. It does not show that the report is right.
package attest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"assay/engine/internal/document"
	"assay/engine/run"
)

// readReport is the only way in to a report, so nothing is attested under a hash that is not its own.
// The schema is checked too, since a record's kind is outside the hash.
func readReport(record run.Record, schema string, report any) (common.Hash, error) {
	hash := document.Hash(record.Report)
	if hash != record.ReportHash {
		return common.Hash{}, fmt.Errorf("the report hashes to %s, which is not the hash given for it", hash)
	}
	var head struct {
		Schema string `json:"schema"`
	}
	if json.Unmarshal(record.Report, &head) != nil || head.Schema != schema || json.Unmarshal(record.Report, report) != nil {
		return common.Hash{}, fmt.Errorf("the report is not an %s", schema)
	}
	return common.HexToHash(hash), nil
}

// maxLinkBytes is the Agent Registry's limit.
const maxLinkBytes = 250

// publicLink checks a report's URL, which may be empty. Its errors do not repeat it.
func publicLink(given string) (string, error) {
	given = strings.TrimSpace(given)
	link, err := url.Parse(given)
	switch {
	case given == "":
		return "", nil
	case err != nil || link.Scheme == "" || link.Host == "":
		return "", errors.New("the report's URL must be a whole address, such as https://assay.example/agents/ID")
	case link.User != nil || link.Query().Has("t") || link.Query().Has("token"):
		return "", errors.New("the report's URL holds a secret, which the chain would show for ever: make the report public and give its plain link")
	case len(given) > maxLinkBytes:
		return "", fmt.Errorf("the report's URL is %d bytes long, and the limit is %d", len(given), maxLinkBytes)
	}
	return given, nil
}

// poll calls look, ever less often, until it is done, fails or ctx ends.
func poll(ctx context.Context, look func() (done bool, err error)) error {
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, 3*time.Second) {
		if done, err := look(); done || err != nil {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
