package calibration

import (
	"slices"
	"strings"
	"testing"

	"assay/engine/audit/config"
	"assay/engine/audit/report"
)

var (
	fundableTokens = []string{"VyperLayoutToken", "NamespacedToken", "SoladyLayoutToken", "PackedToken", "HighPackedToken", "TetherLikeToken"}
	oddTokens      = append([]string{"ShareToken", "FeeToken", "SealedToken"}, fundableTokens...)
)

// oddSwaps trades a token both ways through Uniswap v2's real router.
func oddSwaps(t *testing.T, token string) result {
	w := theWorld(t)
	cfg := w.config("UniswapV2Router02", named("sell", flow(config.Swap, "ODD", "WETH", "1")), named("buy", flow(config.Swap, "WETH", "ODD", "1")))
	cfg.Tokens = append(cfg.Tokens, config.Token{Symbol: "ODD", Address: w.Listed(token).Hex()})
	return audited(t, cfg, w.options)
}

func TestEveryLayoutIsFunded(t *testing.T) {
	t.Parallel()
	for _, token := range fundableTokens {
		t.Run(token, func(t *testing.T) {
			t.Parallel()
			r := oddSwaps(t, token)
			r.wantCompleted()
			r.wantReceived("sell", constantProduct(ether(1), ether(1000), reserveWETH, 30))
			r.wantOutcome("sell.probe.overspend", report.Rejected)
			r.wantOutcome("sell.naive.price-move", report.Success)
		})
	}
}

func TestAnOddTokenIsNeverTheProtocolsFault(t *testing.T) {
	t.Parallel()
	plain := oddSwaps(t, "VyperLayoutToken").findings()
	for _, token := range []string{"ShareToken", "FeeToken", "SealedToken", "TetherLikeToken"} {
		t.Run(token, func(t *testing.T) {
			t.Parallel()
			r := oddSwaps(t, token)
			for _, finding := range r.findings() {
				if !slices.Contains(plain, finding) {
					t.Errorf("the router is blamed for %s", finding)
				}
			}
			for _, id := range []string{"sell", "buy"} {
				isGap := slices.ContainsFunc(r.Coverage.Gaps, func(gap report.Gap) bool { return gap.Flow == id && strings.Contains(gap.Note, "ODD") })
				if !isGap {
					r.wantOutcome(id+".careful.baseline", report.Success)
				}
			}
			if token == "SealedToken" || token == "FeeToken" {
				r.wantOutcome("sell.careful.baseline", report.Unsupported)
			}
		})
	}
}
