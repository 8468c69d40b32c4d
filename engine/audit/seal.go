package audit

import (
	"bytes"
	"fmt"
	"slices"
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
	writer := &caseWriter{subject: s, transcript: transcript.New(s)}
	documents, index := make([]jsontext.Value, len(cases)), make([]report.CaseEntry, len(cases))
	fork.Each(c.fork, cases, func(i int) {
		documents[i] = writer.write(cases[i])
		index[i] = report.CaseEntry{Summary: cases[i].Summary, CaseHash: document.Hash(documents[i])}
	})
	for i, entry := range index {
		record.Cases[entry.ID] = documents[i]
	}

	r := describe(c, s, b, writer.transcript.Addresses())
	r.Cases = index
	finding.Judge(&r, s, b.Flows)
	// Nothing reads the chain after this line.
	if err := c.fork.Err(); err != nil {
		return run.Record{}, err
	}
	evidence, err := document.Canonical(chainEvidence{c.fork.ChainID(), c.fork.Header(), c.listings.all(), c.fork.Used()})
	if err != nil {
		return run.Record{}, err
	}
	record.Evidence, r.EvidenceHash = map[string][]byte{chainFile: evidence}, document.Hash(evidence)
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

func (w *caseWriter) write(c *battery.Case) jsontext.Value {
	f := w.subject.State.Fork()
	encode := func(v any) jsontext.Value {
		value, err := document.Canonical(v)
		if err != nil {
			f.Fail(err)
		}
		return value
	}
	type identity struct {
		role   string
		result *fork.Result
		since  *fork.State
	}
	list, since := make([][]byte, len(c.Steps)), w.subject.State
	for i, step := range c.Steps {
		once, _ := w.transactions.LoadOrStore(identity{step.Role, step.Result, since}, sync.OnceValue(func() jsontext.Value {
			return encode(w.transcript.Transaction(step, since))
		}))
		tx := once.(func() jsontext.Value)()
		if w.bytes.Add(int64(len(tx))) > maxCaseBytes {
			f.Fail(errCaseBytes)
		}
		if f.Err() != nil {
			return nil
		}
		list[i], since = tx, step.Result.After
	}

	// The members are each in canonical form already, so joining them in order keeps the whole so.
	var members map[string]jsontext.Value
	if err := json.Unmarshal(encode(report.Case{Summary: c.Summary, Checks: c.Checks, Balances: c.Balances}), &members); err != nil {
		f.Fail(err)
		return nil
	}
	members["transactions"] = slices.Concat([]byte("["), bytes.Join(list, []byte(",")), []byte("]"))
	return document.Join(members)
}
