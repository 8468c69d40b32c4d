package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"assay/engine/certify"
)

// The sample, written by @solana/web3.js, sends 1,000,001 lamports. Its mandate allows 1,000,000.
const (
	screenAgent = "FLELiEbZiFHjRSx9uZssckQd8RtPu3nLCKFB1gTuXnNX"
	screenFiles = "testdata/screen/"
)

func screenSample(t *testing.T, flags ...string) (code int, stdout, stderr string) {
	t.Helper()
	t.Setenv("ASSAY_SOLANA_RPC", "")
	return assay(t, append([]string{"screen", screenFiles + "transaction.txt", "--agent", " " + screenAgent}, flags...)...)
}

func TestScreenVerdictsAndExitCodes(t *testing.T) {
	const accounts, mandate = "--accounts=" + screenFiles + "accounts.json", "--mandate=" + screenFiles + "mandate.json"
	for _, c := range []struct {
		flags []string
		code  int
		want  string
	}{
		{[]string{accounts, mandate, "--mint=SOL"}, exitNotHeld, "RED\n  The outflow of SOL is 1000001 base units, and its cap is 1000000."},
		{[]string{accounts}, exitNotHeld, "its cap is 0"},
		{[]string{accounts, "--cap", "sol = 1000001"}, exitDone, "Fee: 5000 lamports, paid by " + screenAgent},
		{[]string{accounts, "--mint=SOL"}, exitDone, "1000001  none"},
		{[]string{accounts, mandate}, exitFailed, "mint: must name the token"},
		{[]string{accounts, "--mint=SOL", "--cap=So11111111111111111111111111111111111111112=5"}, exitFailed, "already has a cap"},
		{[]string{accounts, "--mint=USDC"}, exitFailed, "mint: must be a Solana address"},
		{[]string{accounts, "--cap=SOL=0.5"}, exitUsage, "whole number"},
		{[]string{"--accounts=" + screenFiles + "mandate.json"}, exitFailed, "accounts.max_value_out: is not a known field"},
		{nil, exitUsage, "--accounts FILE or --rpc URL"},
	} {
		code, stdout, stderr := screenSample(t, c.flags...)
		if code != c.code || !strings.Contains(stdout+stderr, c.want) || strings.HasPrefix(stdout, "GREEN") != (code == exitDone) {
			t.Errorf("%q: exit %d, printed %q and %q", c.flags, code, stdout, stderr)
		}
	}

	_, stdout, _ := screenSample(t, accounts, "--json")
	var answer certify.ScreenAnswer
	if err := json.Unmarshal([]byte(stdout), &answer); err != nil || answer.Verdict != certify.ScreenRed ||
		len(answer.Outflows) != 1 || answer.Outflows[0] != (certify.ScreenOutflow{Mint: "SOL", Amount: "1000001", Cap: "0"}) {
		t.Errorf("printed %s (%v)", stdout, err)
	}
}

func TestScreenKeepsAnEndpointsKeyOutOfItsError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.MarshalWrite(w, map[string]any{"id": 1, "error": map[string]any{"code": -32601, "message": "no such method at " + r.URL.Path}})
	}))
	defer server.Close()
	code, stdout, stderr := screenSample(t, "--rpc", server.URL+"/private-key-123")
	if code != exitFailed || stdout != "" || !strings.Contains(stderr, "no such method") || strings.Contains(stderr, "private-key") {
		t.Errorf("exit %d, printed %q and %q", code, stdout, stderr)
	}
}
