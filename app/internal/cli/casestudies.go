package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"assay/app/internal/audits"
	"assay/app/internal/settings"
	"assay/casestudies"
	"assay/engine/audit"
	"assay/engine/audit/config"
	"assay/engine/audit/report"
	"assay/engine/run"
	"assay/jobs"
)

type caseStudiesCommand struct {
	Base    bool `help:"Run the studies at their addresses on Base, in place of the sandbox."`
	Publish bool `help:"With --base, put each report in the site's case studies as SLUG-base."`
	JSON    bool `name:"json" help:"Print one JSON document."`
	settings.Database
	settings.EVM
}

// studyRun is one study's result. Committed is the hash that it should have, and is empty on Base.
type studyRun struct {
	Slug       string       `json:"slug"`
	Chain      string       `json:"chain"`
	Block      uint64       `json:"block"`
	Score      report.Score `json:"score"`
	ReportHash string       `json:"reportHash"`
	Committed  string       `json:"committedHash,omitzero"`

	config config.Config
	record run.Record
}

func (s *caseStudiesCommand) Run(ctx context.Context, c *console) error {
	if s.Publish && !s.Base {
		return usageError("--publish goes with --base; the site lists the sandbox studies by itself")
	}
	options, err := audits.Options(s.Data, s.EVM)
	if err != nil {
		return err
	}
	if options.Sandbox == nil && !s.Base {
		return errors.New("this binary has no sandbox chain: build it with `make build`")
	}
	// One study that fails, as when a registry lacks its ABI, does not stop the others.
	runs, failures := []studyRun{}, []error{}
	for _, study := range casestudies.Studies() {
		result, err := s.run(ctx, c, study, options)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", study.Slug, err))
			continue
		}
		runs = append(runs, result)
	}
	failures = append(failures, s.print(c, runs))
	if s.Publish && len(runs) > 0 {
		failures = append(failures, withStore(ctx, c, s.Database, func(store *jobs.Store) error { return s.publish(ctx, c, store, runs) }))
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return checkHashes(runs)
}

func (s *caseStudiesCommand) run(ctx context.Context, c *console, study casestudies.Study, options audit.Options) (studyRun, error) {
	document, committed := study.Config, study.ReportHash
	if s.Base {
		document, committed = study.BaseConfig, ""
	}
	cfg, err := config.Parse(document)
	if err != nil {
		return studyRun{}, err
	}
	step, finish := c.progress()
	defer finish()
	options.Progress = step
	record, err := audit.Run(ctx, cfg, options)
	if err != nil {
		return studyRun{}, err
	}
	var r report.Report
	err = json.Unmarshal(record.Report, &r)
	return studyRun{study.Slug, cfg.Chain, r.Block, r.Score, record.ReportHash, committed, r.Config, record}, err
}

func (s *caseStudiesCommand) print(c *console, runs []studyRun) error {
	if s.JSON {
		return c.json(map[string]any{"studies": runs})
	}
	rows := [][]string{{"STUDY", "CHAIN", "BLOCK", "GRADE", "MEASURED", "REPORT HASH"}}
	for _, r := range runs {
		row := []string{r.Slug, r.Chain, fmt.Sprint(r.Block), fmt.Sprint(r.Score.Grade, " ", r.Score.Total), fmt.Sprint(r.Score.Measured, " of 100"), r.ReportHash}
		if r.ReportHash == r.Committed {
			row = append(row, "as committed")
		}
		rows = append(rows, row)
	}
	if len(runs) > 0 {
		c.table(rows)
	}
	return nil
}

func (s *caseStudiesCommand) publish(ctx context.Context, c *console, store *jobs.Store, runs []studyRun) error {
	kind, err := audits.Kind(settings.Worker{Database: s.Database, EVM: s.EVM})
	if err != nil {
		return err
	}
	for _, r := range runs {
		input, err := json.Marshal(r.config)
		if err != nil {
			return err
		}
		// The sandbox study's reading is about other bytecode and other pools, so it does not carry over.
		err = store.Curate(ctx, kind.Kind, jobs.Example{
			Slug: r.Slug + "-base", Title: r.config.Name, Input: input,
			Reading: fmt.Sprintf("The flows of the sandbox study, run on the deployed contracts on Base at block %d.", r.Block),
			Record:  func(context.Context) (run.Record, error) { return r.record, nil },
		})
		if err != nil {
			return err
		}
		c.notef("Published /protocols/%s-base\n", r.Slug)
	}
	return nil
}

func checkHashes(runs []studyRun) error {
	var changed []string
	for _, r := range runs {
		if r.Committed != "" && r.Committed != r.ReportHash {
			changed = append(changed, fmt.Sprintf("%s no longer gives its committed hash, %s", r.Slug, r.Committed))
		}
	}
	if len(changed) > 0 {
		return notHeld("%s", strings.Join(changed, "\n"))
	}
	return nil
}
