// Package jupiter answers whether a wallet's Jupiter Perps book is delta-neutral. The answer
// is a card, made from accounts read now, from a trace of a wallet over time, or from a sample.
package jupiter

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"assay/engine/internal/document"
	"assay/engine/run"
)

// evidenceFile holds the recording from which the whole card follows.
const evidenceFile = "recording.json"

// Run makes one card; the record's report is a Card. Only a request for a wallet calls
// endpoint, a Solana JSON-RPC URL of which no more than the host reaches the card or an error.
// A bad request is run.Problems, a passing fault is run.ErrUnavailable, and progress may be nil.
func Run(ctx context.Context, request Request, endpoint string, progress func(run.Progress)) (run.Record, error) {
	request, rec, err := request.resolve()
	if err != nil {
		return run.Record{}, err
	}
	if progress == nil {
		progress = func(run.Progress) {}
	}
	if rec.Origin == Live {
		if err := rec.poll(ctx, request, endpoint, progress); err != nil {
			return run.Record{}, err
		}
	}
	return rec.record()
}

func (rec recording) record() (run.Record, error) {
	card, err := rec.card()
	if err != nil {
		return run.Record{}, err
	}
	return document.Record(run.KindDueDiligence, card, evidenceFile, rec)
}

// Verify checks a card against its hash, then works it out again from the recorded accounts
// or figures, with no network, and compares everything but its prose.
func Verify(record run.Record) (run.Verification, error) {
	if record.Kind != run.KindDueDiligence {
		return nil, fmt.Errorf("jupiter: cannot verify a run of kind %q", record.Kind)
	}
	var rec recording
	rerun := func() (run.Record, error) {
		if err := json.Unmarshal(record.Evidence[evidenceFile], &rec); err != nil {
			return run.Record{}, err
		}
		return rec.record()
	}
	checks := document.Repeat(record, "the recording gives the same positions, figures and verdict", rerun, "summary", "note", "detail", "advisory_notes")
	if rec.Origin == Live || rec.Origin == Recorded {
		checks = append(checks, run.Check{
			Name: "chain state", Status: run.CheckNotMade,
			Detail: "Solana endpoints give no proofs: that these were the wallet's accounts, and all of them, rests on the source",
		})
	}
	return checks, nil
}
