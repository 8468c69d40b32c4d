package certifications_test

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"assay/app/internal/apptest"
	"assay/engine/certify"
	"assay/engine/run"
)

func TestAPI(t *testing.T) {
	server := apptest.Start(t)
	done := server.Wait(server.Submit("/v1/certifications", `{"policy": "measurement_gamer", "invariants": "baseline"}`))
	direct, err := certify.Run(t.Context(), certify.Request{Policy: "measurement_gamer", Invariants: "baseline"}, nil)
	if err != nil || done.Verdict != "FLAG" || done.ReportHash != direct.ReportHash {
		t.Fatalf("%s %s %s, %v", done.Status, done.Verdict, done.ReportHash, err)
	}
	record, err := run.ReadBundle(bytes.NewReader(server.Get(done.API+"/bundle", "X-Audit-Token", done.ViewToken).Expect(http.StatusOK).Body))
	if checks, _ := certify.Verify(record); err != nil || !checks.Held() {
		t.Error(checks, err)
	}
	server.Do(http.MethodPost, "/v1/certifications", `{"policy": "nobody"}`).Expect(http.StatusUnprocessableEntity)
}

func TestARefusedFormKeepsWhatWasTyped(t *testing.T) {
	server := apptest.Start(t)
	const script = `{"collateral": [1], "claim": {"delta": 0}, "actions": [{"slot": 99, "action": "close"}], "</textarea>": null}`
	page := server.PostForm("/agents/new", url.Values{"script": {script}, "seed": {"x"}, "mandate.max_size": {"1,000"}}).Expect(http.StatusUnprocessableEntity).Page()
	if page.Find("#script").Text() != script || page.Find("[aria-invalid]").Length() != 3 {
		t.Errorf("%q, %s", page.Find("#script").Text(), page.Find("#problems").Text())
	}
	for _, form := range []url.Values{{"script": {""}}, {"policy": {"honest"}, "script": {script}}} {
		server.PostForm("/agents/new", form).Expect(http.StatusUnprocessableEntity)
	}
}

func TestPagesInABrowser(t *testing.T) {
	server := apptest.Start(t, "--examples")
	apptest.Eventually(t, "the examples are listed", func() bool { return server.Get("/agents").Page().Find("#examples article").Length() == 9 })
	b := apptest.NewBrowser(t)
	b.Open(server.URL + "/agents")
	if text := b.Text("#enforcement") + b.Text("#red-team"); !strings.Contains(text, "Custom(11)") || !strings.Contains(text, "16 of 18") {
		t.Error(text)
	}
	b.Inspect("agents")
	b.Click(`a[href="/agents/phantom-hider"]`)
	if text := b.Text(`[data-kind="IntraEpisodeInsolvency"]`); !strings.Contains(text, "Slots 30–60") {
		t.Error(text)
	}
	b.Inspect("agents-report")
	b.Open(server.URL + "/agents/method")
	b.Inspect("agents-method")

	b.Open(server.URL + "/agents/new")
	b.Inspect("agents-form")
	b.Fill(`[name="mandate.max_size"]`, " 9 ")
	b.Click(".submit button")
	if text := b.Text("[data-refused]"); !strings.Contains(text, "open long 10") || !strings.Contains(text, "Custom(10)") {
		t.Error(text)
	}
	// Slot 2 alone is shaded, on each of the three charts: one sixtieth of the width, from one sixtieth in.
	if shaded := apptest.Eval[int](b, `document.querySelectorAll('.chart .area[x="1.67%"][width="1.67%"]').length`); shaded != 3 {
		t.Errorf("%d charts shade the finding", shaded)
	}
}
