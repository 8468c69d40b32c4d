package compare

import (
	"slices"

	"assay/engine/audit/report"
)

// Status is what became of a finding.
type Status string

// A finding that is gone is Fixed only if the later audit looked for it again.
const (
	Fixed       Status = "fixed"
	New         Status = "new"
	NotRetested Status = "not-retested"
	Remains     Status = "remains"
)

// Finding is a finding as the later report has it, or as the earlier one had it where it is gone.
type Finding struct {
	report.Finding
	Status Status `json:"status"`
	// Was is the earlier severity of a finding that remains.
	Was report.Severity `json:"was,omitzero"`
}

func findings(before, after report.Report) []Finding {
	var all []Finding
	for _, earlier := range before.Findings {
		if _, remains := counterpart(earlier, after); remains {
			continue
		}
		status := NotRetested
		if retested(earlier, before, after) {
			status = Fixed
		}
		all = append(all, Finding{Finding: earlier, Status: status})
	}
	for _, later := range after.Findings {
		if earlier, remains := counterpart(later, before); remains {
			all = append(all, Finding{later, Remains, earlier.Severity})
		} else {
			all = append(all, Finding{Finding: later, Status: New})
		}
	}
	order := []Status{Fixed, New, NotRetested, Remains}
	slices.SortStableFunc(all, func(a, b Finding) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
	return all
}

// counterpart finds f in another report. A shared case identifies it where its contract was renamed.
func counterpart(f report.Finding, other report.Report) (report.Finding, bool) {
	for _, candidate := range other.Findings {
		sharesCase := slices.ContainsFunc(f.Cases, func(id string) bool { return slices.Contains(candidate.Cases, id) })
		if candidate.ID == f.ID && (candidate.Contract == f.Contract || sharesCase) {
			return candidate, true
		}
	}
	return report.Finding{}, false
}

func retested(f report.Finding, before, after report.Report) bool {
	if len(f.Cases) == 0 {
		unread := slices.ContainsFunc(after.Contracts, func(c report.Contract) bool { return c.ABISource == "none" })
		return !unread && len(after.Contracts) >= len(before.Contracts)
	}
	later := outcomes(after)
	return !slices.ContainsFunc(f.Cases, func(id string) bool { return !measured(later[id]) })
}
