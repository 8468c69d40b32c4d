package cli

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"assay/app/internal/apptest"
)

func TestAnOperatorManagesRunsAndKeys(t *testing.T) {
	s, sample := apptest.Start(t), apptest.Samples()[1]
	operate := func(wantCode int, args ...string) string {
		t.Helper()
		code, stdout, stderr := assay(t, append(args, "--database-url="+s.DatabaseURL)...)
		if code != wantCode || strings.Contains(stdout+stderr, "assay_v_") {
			t.Fatalf("%s: exit %d, printed %q and %q", args[0], code, stdout, stderr)
		}
		return stdout + stderr
	}
	var key struct {
		ID  string `json:"id"`
		Key string `json:"key"`
	}
	if err := json.Unmarshal([]byte(operate(exitDone, "keys", "create", "Team\x1b[2J", "--json")), &key); err != nil {
		t.Fatal(err)
	}
	first, second := s.Wait(s.Submit(sample.API, sample.Body, "Authorization", "Bearer "+key.Key)), s.Wait(s.Submit(sample.API, sample.Body))
	operate(exitDone, "keys", "revoke", key.Key)
	operate(exitFailed, "keys", "revoke", "unknown")
	s.Do(http.MethodPost, sample.API, sample.Body, "Authorization", "Bearer "+key.Key).Expect(http.StatusUnauthorized)
	if keys := operate(exitDone, "keys"); !strings.Contains(keys, key.ID) || !strings.Contains(keys, `Team\x1b[2J`) || !strings.Contains(keys, "revoked") || strings.Contains(keys, key.Key) {
		t.Errorf("keys printed %q", keys)
	}

	operate(exitDone, "publish", " "+first.URL, "--slug=My-Agent", "--reading=It held.")
	if gallery := s.Get(sample.API).Body; !strings.Contains(string(gallery), `"slug":"my-agent","reading":"It held."`) {
		t.Errorf("the gallery is %s", gallery)
	}
	for _, slug := range []string{"my-agent", "new", "a/b"} {
		operate(exitFailed, "publish", second.ID, "--slug="+slug)
	}
	operate(exitFailed, "cancel", second.ID)
	operate(exitDone, "delete", second.ID)
	operate(exitFailed, "delete", second.URL)
	if listed := operate(exitDone, "list", "--status=complete"); strings.Count(listed, "\n") != 2 || !strings.Contains(listed, first.ID) || !strings.Contains(listed, "curated") {
		t.Errorf("list printed %q", listed)
	}
	operate(exitDone, "publish", first.ID, "--withdraw")
	if gallery := s.Get(sample.API).Body; string(gallery) != `{"runs":[]}`+"\n" {
		t.Errorf("the gallery is %s", gallery)
	}
}

func TestABadSettingIsNamedBeforeAnythingStarts(t *testing.T) {
	for variable, value := range map[string]string{
		"ASSAY_BASE_RPC": "node.example/hunter2", "ASSAY_LIMITS": "maybe", "ASSAY_WORKERS": "0", "ASSAY_TRUSTED_PROXIES": "10.0.0.0/33",
		"ASSAY_PUBLIC_URL": "https://assay.example/sub", "ASSAY_TIME_LIMIT": "5",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, value)
			flag := "--" + strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(variable, "ASSAY_")), "_", "-")
			code, _, stderr := assay(t, "serve", "--addr=127.0.0.1:0", "--database-url=unusable")
			if code != exitUsage || !strings.Contains(stderr, flag) || strings.Contains(stderr, "hunter2") {
				t.Errorf("exit %d, printed %q", code, stderr)
			}
		})
	}
}
