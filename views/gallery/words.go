package gallery

import (
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"assay/engine/jupiter"
)

// The words of a card, which the command line prints too.

func grouped(digits string) string {
	whole, fraction, _ := strings.Cut(digits, ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	return strings.TrimSuffix(whole+"."+fraction, ".")
}

func signed(amount decimal.Decimal, text string) string {
	if amount.IsNegative() {
		return "−" + text
	}
	return text
}

// Exact writes dollars with every decimal that they have, and no lone tenth.
func Exact(usd decimal.Decimal) string {
	if !usd.IsInteger() && usd.Shift(1).IsInteger() {
		return cents(usd)
	}
	return signed(usd, "$"+grouped(usd.Abs().String()))
}

func cents(usd decimal.Decimal) string { return signed(usd, "$"+grouped(usd.Abs().StringFixed(2))) }

// Tokens writes an exposure to four decimals, or to as many as it takes to show that it is not zero.
func Tokens(amount decimal.Decimal) string {
	if rounded := amount.Round(4); !rounded.IsZero() {
		amount = rounded
	}
	return signed(amount, grouped(amount.Abs().String()))
}

// AssetVerdict words the verdict on one asset.
func AssetVerdict(a jupiter.Asset) string {
	return map[jupiter.Verdict]string{"PASS": "Neutral", "FLAG": "Not neutral", "NOTHING_TO_CERTIFY": "Dust, not judged"}[a.Verdict]
}

// Leverage words size over collateral.
func Leverage(p jupiter.Position) string {
	if p.Leverage == nil {
		return "no collateral"
	}
	return p.Leverage.String() + "×"
}

// Fees words what closing p would cost.
func Fees(p jupiter.Position) string {
	if p.Fees == nil {
		return "not known"
	}
	return cents(p.Fees.CloseUSD.Add(p.Fees.BorrowUSD.Decimal))
}

// Distance words how far p is from liquidation, and from what that is counted.
func Distance(p jupiter.Position) string {
	side, from, fees := "from", "the mark", ""
	if p.DistancePercent.IsNegative() {
		side = "past it at"
	}
	if p.MarkUSD == nil {
		from = "entry (no mark)"
	}
	if p.Fees == nil {
		fees = ", before fees"
	}
	return fmt.Sprintf("%s%% %s %s%s", p.DistancePercent.Abs().RoundDown(1), side, from, fees)
}

// MarkText says which price was used for an asset, and how old its feed was.
func MarkText(m jupiter.Mark) string {
	switch {
	case m.Source == jupiter.MarkGiven:
		return Exact(m.USD.Decimal) + ", given by the requester"
	case m.Source == jupiter.MarkFeed:
		return fmt.Sprintf("%s, from the live feed, %d s old", cents(m.USD.Decimal), max(*m.FeedAgeSeconds, 0))
	case m.Stale:
		return "no mark. The feed is stale, last updated " + moment(m.FeedAt) + ", and was not used"
	}
	return "no mark. The feed could not be read"
}

func moment(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") }

// OriginText says where a card's figures come from.
func OriginText(origin jupiter.Origin) string {
	return map[jupiter.Origin]string{
		jupiter.Live: "Read from the chain", jupiter.Recorded: "Recorded chain data",
		jupiter.MadeUp: "Made-up sample", jupiter.Submitted: "Submitted figures, not checked",
	}[origin]
}
