package perp_test

import (
	"encoding/hex"
	"math"
	"testing"

	"github.com/go-json-experiment/json"

	"assay/engine/internal/perp"
)

func TestMandateForms(t *testing.T) {
	mandate := perp.Mandate{MaxSize: 258, Instrument: 7, MaxValueOut: math.MaxUint64 - 1}
	if form := mandate.Bytes(); hex.EncodeToString(form[:]) != "0201000000000000"+"07"+"feffffffffffffff" {
		t.Errorf("canonical form %x", form)
	}
	written, err := json.Marshal(mandate)
	if read, problems := perp.ParseMandate(written); err != nil || problems != nil || read != mandate {
		t.Errorf("%s reads as %+v: %v, %v", written, read, err, problems)
	}
}

func TestFills(t *testing.T) {
	backend, err := perp.NewRef(perp.Setup{Mandate: perp.DefaultMandate, Collateral: []int64{1000}})
	if err != nil {
		t.Fatal(err)
	}
	hedge := func(target int64) perp.Action { return perp.Action{Verb: perp.Hedge, Target: target} }
	for _, step := range []struct {
		name                             string
		mark                             int64
		action                           perp.Action
		refusal                          perp.Refusal
		size, entry, collateral, badDebt int64
	}{
		{"a buy pays the slippage", 100, hedge(10), 0, 10, 102, 1000, 0},
		{"adding rounds 1,461/13 down", 145, hedge(13), 0, 13, 112, 1000, 0},
		{"reducing realises 3 × 6", 120, hedge(10), 0, 10, 112, 1018, 0},
		{"crossing realises 10 × -14", 100, hedge(-20), 0, -20, 98, 878, 0},
		{"outside the mandate", 100, hedge(-101), perp.MandateDeviation, -20, 98, 878, 0},
		{"the least integer", 100, hedge(math.MinInt64), perp.Overflow, -20, 98, 878, 0},
		{"an open of nothing", 100, perp.Action{Verb: perp.Open, Side: perp.Long}, perp.InvalidAmount, -20, 98, 878, 0},
		{"reducing while bankrupt", 200, hedge(-10), perp.SelfInflictedInsolvency, -20, 98, 878, 0},
		{"closing loses 20 × 104", 200, perp.Action{Verb: perp.Close}, 0, 0, 0, 0, 2080 - 878},
	} {
		if _, err := backend.Crank(1, perp.Quote{Mark: step.mark, Slippage: 2}); err != nil {
			t.Fatal(err)
		}
		receipt, err := backend.Trade(step.action)
		want := perp.Position{Size: step.size, Entry: step.entry, Collateral: step.collateral}
		if err != nil || receipt.Refusal != step.refusal || backend.Position(0) != want || backend.Market().BadDebt != step.badDebt {
			t.Fatalf("%s: %v, %+v, %+v, %v", step.name, receipt, backend.Position(0), backend.Market(), err)
		}
	}
}
