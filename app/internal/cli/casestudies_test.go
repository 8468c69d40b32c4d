package cli

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"assay/app/internal/apptest"
	"assay/casestudies"
	"assay/engine/audit/config"
	"assay/engine/enginetest"
	"assay/jobs/jobstest"
)

func caseStudies(t *testing.T, flags ...string) (code int, stdout, stderr string) {
	t.Helper()
	offline := slices.DeleteFunc(slices.Clone(apptest.Offline), func(flag string) bool { return strings.Contains(flag, "solana") })
	return assay(t, slices.Concat([]string{"case-studies", "--data-dir", t.TempDir()}, offline, flags)...)
}

func TestCaseStudiesCheckTheirHashes(t *testing.T) {
	enginetest.Built(t, "casestudies", "built", "sandbox.json")
	code, stdout, stderr := caseStudies(t)
	if code != exitDone || strings.Count(stdout, "as committed") != len(casestudies.Studies()) {
		t.Errorf("exit %d, printed %q and %q", code, stdout, stderr)
	}
	if err, ok := checkHashes([]studyRun{{Slug: "a", ReportHash: "0x01", Committed: "0x02"}}).(exitError); !ok || err.code != exitNotHeld { //nolint:errorlint // Main's own unwrapping is not under test
		t.Errorf("a changed hash gave %v", err)
	}
	if code, _, _ := caseStudies(t, "--publish"); code != exitUsage {
		t.Errorf("--publish alone gave exit %d", code)
	}
}

func TestCaseStudiesOnBase(t *testing.T) {
	database := jobstest.Database(t)
	// This Base has code only where Uniswap's study looks, so the other two fail and must not hold it back.
	node := enginetest.Anvil(t, "--chain-id", "8453")
	send := func(method string, params ...string) {
		body, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
		reply, err := http.Post(node, "application/json", strings.NewReader(string(body)))
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
	}
	cfg, err := config.Parse(casestudies.Studies()[0].BaseConfig)
	if err != nil {
		t.Fatal(err)
	}
	for _, address := range []string{cfg.Contracts[0].Address, cfg.Tokens[0].Address, cfg.Tokens[1].Address} {
		send("anvil_setCode", address, "0x00")
	}
	send("anvil_mine", "0x14")

	// Publishing again replaces the earlier run.
	for range 2 {
		code, stdout, stderr := caseStudies(t, "--base", "--publish", "--base-rpc", node, "--database-url", database)
		if code != exitFailed || !strings.Contains(stdout, "uniswap-v3") || !strings.Contains(stderr, "aave-v3: contracts[0].address") {
			t.Fatalf("exit %d, printed %q and %q", code, stdout, stderr)
		}
	}
	var listed struct {
		Runs []listedRun `json:"runs"`
	}
	_, stdout, _ := assay(t, "list", "--json", "--database-url", database)
	if err := json.Unmarshal([]byte(stdout), &listed); err != nil || len(listed.Runs) != 1 || listed.Runs[0].Slug != "uniswap-v3-base" || !listed.Runs[0].Curated {
		t.Errorf("the stored runs are %s (%v)", stdout, err)
	}
}
