package document

import "assay/engine/run"

// Repeat checks a record's report against its hash, then against the report that rerun
// makes from its evidence. Evidence from which no report can be made fails the second check.
func Repeat(record run.Record, held string, rerun func() (run.Record, error), prose ...string) run.Verification {
	hash := run.Check{Name: "report hash", Status: run.CheckHeld, Detail: "the report hashes to " + Hash(record.Report)}
	if Hash(record.Report) != record.ReportHash {
		hash.Status, hash.Detail = run.CheckFailed, hash.Detail+", which is not the hash that the bundle states"
	}
	again, err := rerun()
	var difference string
	if err == nil {
		difference, err = Difference(record.Report, again.Report, prose...)
	}
	repeat := run.Check{Name: "re-run", Status: run.CheckFailed, Detail: difference}
	if err != nil {
		repeat.Detail = "the run cannot be repeated: " + err.Error()
	} else if difference == "" {
		repeat.Status, repeat.Detail = run.CheckHeld, held
	}
	return run.Verification{hash, repeat}
}

// Record returns the record of report, with the inputs that repeat it as its one file of evidence.
func Record(kind run.Kind, report any, evidenceFile string, inputs any) (run.Record, error) {
	canonical, err := Canonical(report)
	if err != nil {
		return run.Record{}, err
	}
	evidence, err := Canonical(inputs)
	if err != nil {
		return run.Record{}, err
	}
	return run.Record{Kind: kind, ReportHash: Hash(canonical), Report: canonical, Evidence: map[string][]byte{evidenceFile: evidence}}, nil
}
