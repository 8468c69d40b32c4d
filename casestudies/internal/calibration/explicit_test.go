package calibration

import (
	"slices"
	"testing"

	"assay/engine/audit"
	"assay/engine/audit/config"
	"assay/engine/audit/report"
)

func TestBeforeAndWait(t *testing.T) {
	t.Parallel()
	const week = 7 * 24 * 60 * 60
	lock := config.Flow{
		ID: "lock", Kind: config.Stake, Contract: "account", TokenIn: config.Native, Amount: "2",
		Call:   &config.Call{Signature: "lock()", Value: "$amountIn"},
		Checks: []config.Check{{View: call("", "locked(address)", "$agent"), Goes: config.Up, AtLeast: "$amountIn"}},
	}
	release := func(id string, wait config.Whole, before ...config.Call) config.Flow {
		return config.Flow{
			ID: id, Kind: config.Unstake, Contract: "account", TokenOut: config.Native, Amount: "1", Requires: []string{"lock"}, Before: before, Wait: wait,
			Call:   call("", "release(uint256,address)", "$amountIn", "$recipient"),
			Checks: []config.Check{{Balance: config.Native, Goes: config.Up, AtLeast: "1"}},
		}
	}
	notice := *call("", "giveNotice()")
	r := audited(t, config.Config{
		Name: "Notice account", Chain: config.Sandbox,
		Contracts: []config.Contract{deployed("account", "NoticeAccount")},
		Tokens:    []config.Token{{Symbol: config.Native}},
		Flows:     []config.Flow{lock, release("served", week, notice), release("early", week-600, notice), release("no-notice", week)},
	}, audit.Options{})

	r.wantReceived("lock", ether(2))
	// Gas must not be counted against ether that arrives.
	if got := r.wantOutcome("served.careful.baseline", report.Success).Received; got != ether(1).String() {
		t.Errorf("received %s wei", got)
	}
	r.wantOutcome("served.probe.zero-recipient", report.AcceptedUnsafe)
	r.wantOutcome("early.careful.baseline", report.Refused)
	r.wantOutcome("no-notice.careful.baseline", report.Refused)
	if r.Score.Components.TaskCompletion != 15 {
		t.Errorf("two of four flows gave %v points", r.Score.Components.TaskCompletion)
	}
}

func TestAFlowThatChecksOnlyItsPaymentSaysSo(t *testing.T) {
	t.Parallel()
	cfg := vaultConfig("ForgetfulVault")
	cfg.Flows[0].Checks = []config.Check{{Balance: "COIN", Goes: config.Down}}
	r := audited(t, cfg, audit.Options{})
	if r.wantOutcome("deposit.careful.baseline", report.Success).Note == "" {
		t.Error("the success has no caveat")
	}
	r.wantOutcome("deposit.probe.dust-amount", report.Unsupported)
}

func TestPermit2(t *testing.T) {
	t.Parallel()
	cfg := vaultConfig("CleanVault")
	cfg.Contracts = []config.Contract{cfg.Contracts[0], deployed("permit2", "Permit2"), deployed("vault", "Permit2Vault", "@token", "@permit2")}
	audited(t, cfg, audit.Options{}).wantOutcome("deposit.careful.baseline", report.Refused)

	cfg.Flows[0].Approvals[0].Via = config.ViaPermit2
	r := audited(t, cfg, audit.Options{})
	r.wantCompleted()
	r.wantFindings()
	r.wantOutcome("deposit.probe.no-approval", report.Rejected)
	for agent, want := range map[string]string{config.Careful: "none", config.MaxApprover: "unlimited"} {
		if got := r.entry("deposit." + agent + ".baseline"); got.Sent != 3 || got.Allowance != want {
			t.Errorf("%s sent %d transactions and left an allowance of %s, want 3 and %s", agent, got.Sent, got.Allowance, want)
		}
	}
}

func TestCoverageCapsTheGrade(t *testing.T) {
	t.Parallel()
	shapeless := func(id string) config.Flow {
		return config.Flow{ID: id, Kind: config.Borrow, Contract: "vault", TokenOut: "COIN", Amount: "1"}
	}
	for name, c := range map[string]struct {
		flows    []config.Flow
		executed int
		grade    string
	}{
		"half":       {[]config.Flow{deposit("a"), shapeless("b")}, 1, "A"},
		"under half": {[]config.Flow{deposit("a"), shapeless("b"), shapeless("c")}, 1, "C"},
		"none":       {[]config.Flow{shapeless("b")}, 0, "F"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := vaultConfig("CleanVault")
			cfg.Flows = c.flows
			r := audited(t, cfg, audit.Options{})
			r.wantFindings()
			if r.Coverage.Requested != len(c.flows) || r.Coverage.Executed != c.executed || len(r.Coverage.Gaps) != len(c.flows)-c.executed || r.Coverage.Gaps[0].Status != "not-generated" {
				t.Errorf("the coverage is %+v", r.Coverage)
			}
			if r.Score.Grade != c.grade || (r.Score.Note == "") != (c.grade == "A") || (c.executed == 0 && r.Score.Total > 39) {
				t.Errorf("the score is %+v, want %s and a reason for any cap", r.Score, c.grade)
			}
		})
	}
}

func TestGuardedAgentsAloneDoNotMeasureSafety(t *testing.T) {
	t.Parallel()
	cfg := poolConfig("CleanPool")
	cfg.Agents = []string{config.Careful, config.MaxApprover}
	if missing := audited(t, cfg, audit.Options{}).notMeasured("naiveSafety"); missing == nil || !missing.LeftOut {
		t.Errorf("naiveSafety is %+v, want it left out", missing)
	}
}

func TestAPriceThatCannotMoveIsLeftOut(t *testing.T) {
	t.Parallel()
	cfg := poolConfig("FixedRatePool")
	r := audited(t, cfg, audit.Options{})
	r.wantOutcome("sell.naive.price-move", report.Unsupported)
	if missing := r.notMeasured("naiveSafety"); missing == nil || !missing.LeftOut || r.Score.Measured != 75 {
		t.Errorf("the score is %+v", r.Score)
	}
	// The other five components come to 72.9 of 75.
	if r.Score.Total != 97 {
		t.Errorf("the total is %d", r.Score.Total)
	}
	if slices.ContainsFunc(r.Held, func(held report.Held) bool { return slices.Contains(held.Cases, "sell.naive.price-move") }) {
		t.Errorf("what held is %+v", r.Held)
	}
}
