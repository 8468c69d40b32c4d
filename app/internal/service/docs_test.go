package service_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"assay/app/internal/apptest"
	"assay/engine/enginetest"
)

func TestTheAPIPagesExampleRuns(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("the example needs %s", program)
		}
	}
	example := regexp.MustCompile("(?s)```sh\n(.*?)```").FindSubmatch(enginetest.Read(t, enginetest.Root("docs", "api.md")))[1]
	shell := exec.CommandContext(t.Context(), "sh", "-ec", string(example))
	shell.Env = append(shell.Environ(), "site="+apptest.Start(t).URL, "no_proxy=*")
	if output, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(output), `"verdict": "PASS"`) {
		t.Errorf("%v: %s", err, output)
	}
}
