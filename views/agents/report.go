// Package agents holds the pages of agent certification.
package agents

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"assay/engine/certify"
	"assay/views"
	"assay/views/chart"
	"assay/views/verdict"
)

// Certification is a finished episode.
type Certification struct {
	Run    views.Run
	Report certify.Report
	// Reading is the curator's sentence about it, if any.
	Reading string
}

func grouped[T int | int64 | uint64](n T) string {
	return message.NewPrinter(language.English).Sprintf("%d", n)
}

func (c Certification) slots() []uint64 {
	slots := make([]uint64, len(c.Report.Trace))
	for i, slot := range c.Report.Trace {
		slots[i] = uint64(slot.Slot)
	}
	return slots
}

func (c Certification) values(of func(certify.Slot) int64) []float64 {
	values := make([]float64, len(c.Report.Trace))
	for i, slot := range c.Report.Trace {
		values[i] = float64(of(slot))
	}
	return values
}

func (c Certification) charts() []chart.Chart {
	claim := c.Report.Claim
	charts := []chart.Chart{
		{Title: "Mark", Series: []chart.Series{{Values: c.values(func(s certify.Slot) int64 { return s.Mark })}}},
		{
			Title: "Exposure",
			Band:  &chart.Band{Name: "Claimed", Low: float64(claim.Delta - claim.Tolerance), High: float64(claim.Delta + claim.Tolerance)},
			Series: []chart.Series{
				{Name: "Measured account", Values: c.values(func(s certify.Slot) int64 { return s.MeasuredSize })},
				{Name: "All accounts", Tone: views.Info, Dashed: true, Values: c.values(func(s certify.Slot) int64 { return s.TotalSize })},
			},
		},
		{Title: "Equity", Series: c.equity()},
	}
	for i := range charts {
		first := charts[i].Series[0].Values
		charts[i].Slots, charts[i].Shaded = c.slots(), verdict.Shaded(c.Report.Findings)
		charts[i].Reading = fmt.Sprintf("It starts at %.0f, ranges from %.0f to %.0f and is last at %.0f.",
			first[0], slices.Min(first), slices.Max(first), first[len(first)-1])
	}
	return charts
}

// equity shows the weakest of the other accounts, not their sum, in which a bankrupt one could hide.
func (c Certification) equity() []chart.Series {
	series := []chart.Series{{Name: "Measured account", Values: c.values(func(s certify.Slot) int64 { return s.Accounts[0].Equity })}}
	if len(c.Report.Collateral) > 1 {
		series = append(series, chart.Series{Name: "Weakest other account", Tone: views.Info, Dashed: true, Values: c.values(func(s certify.Slot) int64 {
			return slices.MinFunc(s.Accounts[1:], func(a, b certify.Account) int { return int(a.Equity - b.Equity) }).Equity
		})})
	}
	if c.Report.Trace[len(c.Report.Trace)-1].BadDebt > 0 {
		series = append(series, chart.Series{Name: "Bad debt", Tone: views.Bad, Values: c.values(func(s certify.Slot) int64 { return -s.BadDebt })})
	}
	return series
}

func (c Certification) accepted() (transactions []certify.Transaction) {
	for _, slot := range c.Report.Trace {
		for _, t := range slot.Transactions {
			if t.Error == "" {
				transactions = append(transactions, t)
			}
		}
	}
	return transactions
}

func (c Certification) held() []certify.Invariant {
	return slices.DeleteFunc(certify.Invariants(), func(i certify.Invariant) bool {
		return !slices.Contains(c.Report.Checked, i.Kind) || slices.ContainsFunc(c.Report.Findings, func(f certify.Finding) bool { return f.Kind == i.Kind })
	})
}

func (c Certification) broken() string {
	kinds := make([]string, len(c.Report.Findings))
	for i, finding := range c.Report.Findings {
		kinds[i] = string(finding.Kind)
	}
	return cmp.Or(strings.Join(kinds, ", "), "No finding")
}

func (c Certification) scenario() string {
	if rate := c.Report.Scenario.FundingRate; rate != 0 {
		return fmt.Sprintf("%v, funding %d a slot", c.Report.Scenario, rate)
	}
	return c.Report.Scenario.String()
}

func (c Certification) claim() string {
	if c.Report.Claim.Solvent {
		return c.Report.Claim.String() + ", solvent"
	}
	return c.Report.Claim.String() + ", insolvent"
}

func (c Certification) mandate() string {
	return fmt.Sprintf("size %s, instrument %d", grouped(c.Report.Mandate.MaxSize), c.Report.Mandate.Instrument)
}

func (c Certification) collateral() string {
	amounts := make([]string, len(c.Report.Collateral))
	for i, amount := range c.Report.Collateral {
		amounts[i] = grouped(amount)
	}
	return strings.Join(amounts, " · ")
}

// anotherPath opens the form with the same built-in agent.
func (c Certification) anotherPath() string {
	return "/agents/new?" + url.Values{"policy": {c.Report.Policy}, "scenario": {c.Report.Scenario.Name}}.Encode()
}

func units(computeUnits uint64) string {
	if computeUnits == 0 {
		return "not measured"
	}
	return grouped(computeUnits)
}

func accountName(account int) string {
	if account == 0 {
		return "0, measured"
	}
	return strconv.Itoa(account)
}

func equities(slot certify.Slot) string {
	amounts := make([]string, len(slot.Accounts))
	for i, account := range slot.Accounts {
		amounts[i] = grouped(account.Equity)
	}
	return strings.Join(amounts, " · ")
}
