package jupiter

import (
	"maps"
	"slices"

	"github.com/gagliardetto/solana-go"

	"assay/engine/internal/book"
	"assay/engine/internal/perp"
)

// Samples names the cards that need no endpoint.
func Samples() []string { return slices.Sorted(maps.Keys(samples())) }

func samples() map[string]recording {
	return map[string]recording{
		"jupiter-neutral": falling("A hedged SOL book through a 20% fall",
			holding("SOL", perp.Long, 10_000, 3000, 100), holding("SOL", perp.Short, 10_000, 3000, 100)),
		"jupiter-drift": falling("A thinly hedged SOL long through a 20% fall",
			holding("SOL", perp.Long, 10_000, 4000, 100), holding("SOL", perp.Short, 2000, 1000, 100)),
		"sol-long-btc-short": madeUp("A SOL long against a BTC short",
			holding("SOL", perp.Long, 25_000, 5000, 125), holding("BTC", perp.Short, 25_000, 2500, 62_500)),
		"dust-wallet": madeUp("A dust wallet", holding("SOL", perp.Long, 20, 10, 125)),
		"recorded-btc-short": {
			Origin: Recorded, Snapshot: true, Title: "A real BTC short",
			Credit: "Figures decoded from a mainnet reply recorded by mppsol/probatio-svm (commit 7ab85b4; MIT or Apache-2.0). " +
				"The recording holds one position, which may not be the wallet's whole book.",
			Wallets: []solana.PublicKey{solana.MPK("5nrrJZkUqiu4EhFrXnXNSpsRgyf2HDRRqniiAZnD2dzC")},
			Figures: []figures{{Slot: new(uint64(436_117_349)), Positions: &[]figuredHolding{{
				Asset: "BTC", Side: perp.Short,
				SizeUSD: new(book.Micro(26_499_098_405)), CollateralUSD: new(book.Micro(2_632_865_282)), EntryUSD: new(book.Micro(63_263_689_646)),
			}}}},
		},
	}
}

func holding(asset string, side perp.Side, size, collateral, entry int64) figuredHolding {
	return figuredHolding{
		Asset: asset, Side: side,
		SizeUSD: new(book.Dollars(size)), CollateralUSD: new(book.Dollars(collateral)), EntryUSD: new(book.Dollars(entry)),
	}
}

// madeUp is one look at positions whose marks have not moved since they were opened.
func madeUp(title string, positions ...figuredHolding) recording {
	for i := range positions {
		positions[i].MarkUSD = positions[i].EntryUSD
	}
	return recording{Origin: MadeUp, Snapshot: true, Title: title, Figures: []figures{{Slot: new(uint64(1)), Positions: &positions}}}
}

// falling holds positions for 60 slots, in which the mark falls from 100 to 80 at slot 30.
func falling(title string, positions ...figuredHolding) recording {
	rec := recording{Origin: MadeUp, Title: title}
	for slot := uint64(1); slot <= 60; slot++ {
		mark := book.Dollars(100)
		if slot >= 30 {
			mark = book.Dollars(80)
		}
		rec.Figures = append(rec.Figures, figures{Slot: &slot, MarkUSD: &mark, Positions: &positions})
	}
	return rec
}
