package guide

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"assay/engine/audit/report"
	"assay/engine/enginetest"
)

func study(t *testing.T, slug string) report.Report {
	var saved struct {
		Report report.Report `json:"report"`
	}
	if err := json.Unmarshal(enginetest.Read(t, enginetest.Root("casestudies", slug, "report.json")), &saved); err != nil {
		t.Fatal(err)
	}
	return saved.Report
}

func TestTheGuideToUniswap(t *testing.T) {
	g := From(study(t, "uniswap-v3"), "0x01")
	buy, sell := g.Flows[0], g.Flows[1]
	if !buy.Completed || !strings.Contains(buy.Placeholders["$amountIn"], "USDC (6 decimals); 1,000 USDC is 1000000000") || buy.Placeholders["$deadline"] != "" {
		t.Errorf("buying WETH is described as %+v", buy)
	}
	loses := func(f Flow, input string) bool {
		return slices.ContainsFunc(f.Hazards, func(h Hazard) bool { return strings.Contains(h.Input, input) })
	}
	// WETH can be sent to address zero, and USDC cannot.
	if !loses(buy, "zero address") || loses(sell, "zero address") || !loses(buy, "no minimum output") || loses(buy, "0.5% under") {
		t.Errorf("the hazards are %+v and %+v", buy.Hazards, sell.Hazards)
	}
	for _, line := range []string{
		"### The safe call", "approve exactly the amount", "The agent lost 1,000 USDC",
		"`STF` from router, on sending: ", "`Too little received` from router, on sending: a minimum output 0.5% under the quote",
	} {
		if text := g.Markdown(); !strings.Contains(text, line) {
			t.Errorf("no %q in:\n%s", line, text)
		}
	}
}

func TestAnUpgradeableSpenderIsPointedOut(t *testing.T) {
	if approvals := From(study(t, "aave-v3"), "0x01").Flows[0].Approvals; len(approvals) != 1 || !approvals[0].Upgradeable || approvals[0].ExactFails {
		t.Errorf("the approvals are %+v", approvals)
	}
}

func TestACallThatFailedIsNotCalledSafe(t *testing.T) {
	r := study(t, "uniswap-v3")
	for i := range r.Cases {
		r.Cases[i].Outcome = report.Unsupported
	}
	if text := From(r, "0x01").Markdown(); strings.Contains(text, "safe call") || !strings.Contains(text, "Do not rely on these steps") {
		t.Errorf("the guide reads:\n%s", text)
	}
}
