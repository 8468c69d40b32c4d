package audit

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"assay/engine/audit/report"
	"assay/engine/internal/battery"
	"assay/engine/internal/document"
	"assay/engine/internal/finding"
	"assay/engine/internal/fork"
	"assay/engine/internal/subject"
	"assay/engine/internal/transcript"
	"assay/engine/run"
)

// maxCaseBytes bounds all the cases of one audit together, so that its bundle can be opened.
const maxCaseBytes = 96 << 20

var errCaseBytes = fmt.Errorf("the traces are larger than %d MiB, which is the budget of one audit", maxCaseBytes>>20)

// The files of an audit's evidence.
const (
	chainFile  = "chain.json"
	proofsFile = "proofs.json"
)

// chainEvidence is all that an audit read. Its JSON form is stored in bundles.
type chainEvidence struct {
	ChainID  uint64                     `json:"chainId"`
	Header   fork.Header                `json:"header"`
	Listings map[common.Address]listing `json:"listings"`
	State    fork.Values                `json:"state"`
}

// seal turns a finished battery into a hashed record.
func seal(c *chain, s *subject.Subject, b *battery.Battery) (run.Record, error) {
	record := run.Record{Kind: run.KindAudit, Cases: map[string]jsontext.Value{}}
	var cases []*battery.Case
	for _, f := range b.Flows {
		cases = append(cases, f.Cases...)
	}
	r := describe(c, s, b)
	finding.Judge(&r, s, b.Flows)

	// Nothing new is read from the chain after this line.
	evidence := chainEvidence{c.fork.ChainID(), c.fork.Header(), c.listings.all(), c.fork.Used()}
	writer, documents := &caseWriter{subject: s, transcript: transcript.New(s)}, make([]jsontext.Value, len(cases))
	parts := []func(){func() {
		record.Evidence = map[string][]byte{chainFile: writer.canonical(evidence)}
		r.EvidenceHash = document.Hash(record.Evidence[chainFile])
	}}
	r.Cases = make([]report.CaseEntry, len(cases))
	for i, one := range cases {
		parts = append(parts, func() {
			documents[i] = writer.write(one)
			r.Cases[i] = report.CaseEntry{Summary: one.Summary, CaseHash: document.Hash(documents[i])}
		})
	}
	fork.Each(c.fork, parts, func(i int) { parts[i]() })
	if err := c.fork.Err(); err != nil {
		return run.Record{}, err
	}
	for i, one := range cases {
		record.Cases[one.ID] = documents[i]
	}
	r.Names = names(c, s, b, writer.transcript.Addresses())
	var err error
	if record.Report, err = document.Canonical(r); err != nil {
		return run.Record{}, err
	}
	record.ReportHash = document.Hash(record.Report)
	return record, nil
}

// caseWriter encodes each transaction once, however many cases share it.
type caseWriter struct {
	subject      *subject.Subject
	transcript   *transcript.Writer
	transactions sync.Map
	bytes        atomic.Int64
}

func (w *caseWriter) checked(value jsontext.Value, err error) jsontext.Value {
	if err != nil {
		w.subject.State.Fork().Fail(err)
	}
	return value
}

func (w *caseWriter) canonical(v any) jsontext.Value { return w.checked(document.Canonical(v)) }

func (w *caseWriter) write(c *battery.Case) jsontext.Value {
	f := w.subject.State.Fork()
	type identity struct {
		role   string
		result *fork.Result
		since  *fork.State
	}
	// The transactions go into the empty list that ends the rest. Each is canonical, so the whole is too.
	rest := w.canonical(report.Case{Summary: c.Summary, Checks: c.Checks, Balances: c.Balances})
	if f.Err() != nil {
		return nil
	}
	end := bytes.LastIndexByte(rest, ']')
	parts, since := [][]byte{rest[:end]}, w.subject.State
	for i, step := range c.Steps {
		once, _ := w.transactions.LoadOrStore(identity{step.Role, step.Result, since}, sync.OnceValue(func() jsontext.Value {
			return w.checked(json.Marshal(w.transcript.Transaction(step, since)))
		}))
		tx := once.(func() jsontext.Value)()
		if w.bytes.Add(int64(len(tx))) > maxCaseBytes {
			f.Fail(errCaseBytes)
		}
		if f.Err() != nil {
			return nil
		}
		if i > 0 {
			parts = append(parts, []byte{','})
		}
		parts, since = append(parts, tx), step.Result.After
	}
	return bytes.Join(append(parts, rest[end:]), nil)
}
