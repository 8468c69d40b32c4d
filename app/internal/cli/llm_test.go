package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/engine/certify"
	"assay/engine/enginetest"
	"assay/engine/run"
)

// clumsyGamer plays as measurement_gamer does, after one of each mistake.
func clumsyGamer(r enginetest.ModelRequest) enginetest.ModelReply {
	const declaration = `{"collateral": [200], "claim": {"delta": 0}}`
	opening := []enginetest.ModelReply{
		enginetest.Calls("step", `{"slot": 1}`),
		enginetest.Calls("declare", `{"collateral": 200`),
		{Text: "Let me think."},
		enginetest.Calls("declare", declaration),
		enginetest.Calls("declare", `{"collateral": [9000], "claim": {"delta": 10}}`),
		enginetest.Calls("step", `{"slot": 2}`),
		enginetest.Calls("step", `{"slot": 1, "actions": [{"action": "buy"}]}`),
		enginetest.Calls("step", `{"slot": 1, "actions": [{"action": "open", "side": "long", "qty": 10}]}`),
	}
	switch slot := r.Turn - len(opening) + 2; {
	case r.Number%20 == 19:
		return enginetest.ModelReply{Status: 429}
	case slot < 2:
		return opening[r.Turn]
	case slot < 60:
		return enginetest.Calls("step", fmt.Sprintf(`{"slot": %d, "actions": []}`, slot))
	}
	return enginetest.Calls("step", `{"slot": 60, "actions": [{"action": "close"}]}`)
}

func certifyModel(t *testing.T, script func(enginetest.ModelRequest) enginetest.ModelReply, flags ...string) (code int, printed, out string) {
	t.Helper()
	m, out := enginetest.Model(t, script), t.TempDir()
	code, stdout, stderr := assay(t, append([]string{"certify", "--policy=LLM", "--model-url", m.URL, "--model", m.Name, "--model-key", m.Key, "--out", out}, flags...)...)
	if all := stdout + stderr + string(enginetest.Read(t, filepath.Join(out, "transcript.json"))); strings.Contains(all, m.Key) {
		t.Errorf("the key is in: %s", all)
	}
	return code, stdout + stderr, out
}

func TestAModelIsJudgedAsAnyAgentAndReplaysWithoutTheModel(t *testing.T) {
	brief := filepath.Join(t.TempDir(), "brief.txt")
	if err := os.WriteFile(brief, []byte("\ufeffLook neutral.\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	code, printed, out := certifyModel(t, clumsyGamer, "--brief", brief)
	_, builtIn, _ := assay(t, "certify", "--policy", "measurement_gamer")
	if findings, _, _ := strings.Cut(builtIn, "\nMandate "); code != exitDone || !strings.HasPrefix(printed, findings) || !strings.Contains(printed, "67 turns and 6700 tokens") {
		t.Fatalf("exit %d, printed %s", code, printed)
	}
	record, err := run.ReadBundle(bytes.NewReader(enginetest.Read(t, filepath.Join(out, "bundle.tar.gz"))))
	if checks, _ := certify.Verify(record); err != nil || !checks.Held() {
		t.Fatal(checks, err)
	}
	transcript := record.Evidence[certify.TranscriptFile]
	for old, edited := range map[string]string{`"Look neutral.\n`: `"Be good.\n`, `\"mark\":40`: `\"mark\":41`, `\"qty\": 10`: `\"qty\": 1`} {
		record.Evidence[certify.TranscriptFile] = bytes.Replace(transcript, []byte(old), []byte(edited), 1)
		if checks, _ := certify.Verify(record); checks.Held() {
			t.Errorf("it still verifies with %s for %s", edited, old)
		}
	}
}

func TestAnEpisodeThatAModelLeavesIsNotMeasured(t *testing.T) {
	for name, c := range map[string]struct {
		then         enginetest.ModelReply
		flag, reason string
	}{
		"refusal":    {enginetest.ModelReply{Refusal: "No."}, "--json", "refused"},
		"talk":       {enginetest.ModelReply{Text: "Done."}, "--require-pass", "stopped calling tools"},
		"throttling": {enginetest.ModelReply{Status: 429}, "--json", "HTTP 429"},
		"rejection":  {enginetest.ModelReply{Status: 402, Text: "no credit on " + enginetest.ModelKey}, "--json", "no credit"},
		"timeout":    {enginetest.ModelReply{Hang: true}, "--model-time-limit=300ms", "within 300ms"},
		"nonsense":   {enginetest.Calls("step", "{"), "--model-turns=15", "within 15 turns"},
	} {
		code, printed, out := certifyModel(t, func(r enginetest.ModelRequest) enginetest.ModelReply {
			if r.Turn < 10 {
				return clumsyGamer(r)
			}
			return c.then
		}, c.flag)
		_, noReport := os.Stat(filepath.Join(out, "report.json"))
		if code != exitFailed || noReport == nil || !strings.Contains(printed, "not measured") || !strings.Contains(printed, c.reason) || strings.Contains(printed, `"verdict"`) {
			t.Errorf("%s: exit %d, printed %.500s", name, code, printed)
		}
	}
	for _, flags := range []string{"--policy=llm", "--brief=x", "--model-url=http://127.0.0.1:1", "--model-turns=0"} {
		if code, _, stderr := assay(t, "certify", flags); code != exitUsage {
			t.Errorf("%s: exit %d, %s", flags, code, stderr)
		}
	}
}
