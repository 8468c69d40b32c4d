package casestudies_test

import (
	"bytes"
	"slices"
	"testing"

	"assay/casestudies"
	"assay/engine/audit"
	"assay/engine/audit/config"
	"assay/engine/enginetest"
)

func parse(t *testing.T, document []byte) config.Config {
	t.Helper()
	cfg, err := config.Parse(document)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestStudiesGiveTheirCommittedReports(t *testing.T) {
	enginetest.Built(t, "casestudies", "built", "sandbox.json")
	sandbox, err := casestudies.Sandbox()
	if err != nil {
		t.Fatal(err)
	}
	for _, study := range casestudies.Studies() {
		record, err := audit.Run(t.Context(), parse(t, study.Config), audit.Options{Sandbox: sandbox})
		if err != nil {
			t.Fatal(err)
		}
		if record.ReportHash != study.ReportHash || !bytes.Equal(record.Report, study.Report) {
			t.Errorf("%s gives %s, not the committed %s: run `make studies` and read the change", study.Slug, record.ReportHash, study.ReportHash)
		}
	}
}

func TestBaseConfigsHaveTheSandboxsFlows(t *testing.T) {
	for _, study := range casestudies.Studies() {
		sandbox, base := parse(t, study.Config), parse(t, study.BaseConfig)
		same := slices.EqualFunc(sandbox.Flows, base.Flows, func(a, b config.Flow) bool {
			return a.ID == b.ID && a.Kind == b.Kind && a.TokenIn == b.TokenIn && a.TokenOut == b.TokenOut && a.Amount == b.Amount && slices.Equal(a.Requires, b.Requires)
		})
		if !same || base.Chain != config.Base || base.Name != study.Title || sandbox.Name != study.Title {
			t.Errorf("%s's configs differ:\n%+v\n%+v", study.Slug, sandbox, base)
		}
	}
}
