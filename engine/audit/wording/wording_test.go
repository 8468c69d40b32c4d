package wording

import (
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/engine/audit/report"
)

var tokens = report.Report{Tokens: []report.Token{{Symbol: "USDC", Decimals: 6}, {Symbol: "WETH", Decimals: 18}}}

func TestAmounts(t *testing.T) {
	for _, c := range []struct{ symbol, units, exact, rounded string }{
		{"WETH", "261606385473881531", "0.261606385473881531 WETH", "0.261606 WETH"},
		{"USDC", "3799300542", "3,799.300542 USDC", "3,799.3 USDC"},
		{"USDC", "-123456789123456", "-123,456,789.123456 USDC", "-123,456,789.12 USDC"},
		{"WETH", "1", "0.000000000000000001 WETH", "0.000000000000000001 WETH"},
		{"USDC", "0", "0 USDC", "0 USDC"},
		{"ETH", "1500000000000000000", "1.5 ETH", "1.5 ETH"},
		{"DAI", "1000000", "1,000,000 base units", "1,000,000 base units"},
	} {
		if exact, rounded := Exact(tokens, c.symbol, c.units), Amount(tokens, c.symbol, c.units); exact != c.exact || rounded != c.rounded {
			t.Errorf("%s of %s reads %q and %q, want %q and %q", c.units, c.symbol, exact, rounded, c.exact, c.rounded)
		}
	}
}

func TestAnExactAmountReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		units := new(big.Int).SetBytes(rapid.SliceOfN(rapid.Byte(), 0, 32).Draw(t, "units"))
		text := strings.NewReplacer(",", "", " WETH", "e18").Replace(Exact(tokens, "WETH", units.String()))
		if back, ok := new(big.Rat).SetString(text); !ok || back.Cmp(new(big.Rat).SetInt(units)) != 0 {
			t.Fatalf("%s reads %s", units, text)
		}
		if units.Sign() > 0 && Amount(tokens, "WETH", units.String()) == "0 WETH" {
			t.Fatalf("%s reads as zero", units)
		}
	})
}

func TestOutsideTextStaysTextInMarkdown(t *testing.T) {
	if got, want := Text("a|b\n# [x](http://www.e) <i> @me `c`"), "a\\|b \\# \\[x\\](http\\://www\\.e) \\<i\\> @\u200bme \\`c\\`"; got != want {
		t.Errorf("Text gives %q, want %q", got, want)
	}
	if got, want := Code("a``b\n`"), "``` a``b ` ```"; got != want {
		t.Errorf("Code gives %q, want %q", got, want)
	}
}
