package jupiter_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"assay/engine/enginetest"
	"assay/engine/jupiter"
	"assay/engine/run"
)

const key = "K3yThatMustNotShow"

// keyed puts the key in every place where a provider might want it.
func keyed(url string) string {
	return strings.Replace(url, "//", "//user:"+key+"@", 1) + "/" + key + "?api-key=" + key
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func result(body string) http.HandlerFunc {
	return reply(http.StatusOK, `{"jsonrpc": "2.0", "id": 1, "result": `+body+`}`)
}

func TestNothingPartlyReadIsTrusted(t *testing.T) {
	t.Parallel()
	// The first position is sound, so that skipping the second would give a card.
	damaged := func(change func(*account)) http.Handler {
		a := sol(-100, 100)
		change(&a)
		return chainOf(sol(100, 100), a)
	}
	const empty, listed = `{"jsonrpc": "2.0", "id": 1, "result": {"context": {"slot": 5}, "value": []}}`, `{"context": {"slot": 5}, "value": `
	var group sync.WaitGroup
	for name, c := range map[string]struct {
		want  string
		chain http.Handler
	}{
		"short":         {"215 bytes", damaged(func(a *account) { a.Data = a.Data[:215] })},
		"overlong":      {"217 bytes", damaged(func(a *account) { a.Data = append(a.Data, 0) })},
		"discriminator": {"discriminator", damaged(func(a *account) { a.Data[7]++ })},
		"program":       {"not owned", damaged(func(a *account) { a.Owner = second })},
		"wallet":        {"another wallet", damaged(func(a *account) { *a = enginetest.PerpsPosition(second, enginetest.CustodySOL, 1, 1) })},
		"no side":       {"side", damaged(func(a *account) { a.Data[152] = 3 })},
		"other side":    {"address does not follow", damaged(func(a *account) { a.Data[152] = 1 })},
		"no entry":      {"no entry price", damaged(func(a *account) { a.With(153, 0) })},
		"repeated":      {"twice", damaged(func(a *account) { *a = sol(100, 100) })},
		"null entry":    {"null", result(listed + `[null]}`)},
		"null account":  {"without its owner", result(listed + `[{"pubkey": "` + wallet.String() + `", "account": null}]}`)},
		"echoed key":    {"malformed", result(listed + `[{"pubkey": "` + key + `"}]}`)},
		"no value":      {"no value", result(`{"context": {"slot": 5}}`)},
		"null value":    {"no value", result(listed + `null}`)},
		"no slot":       {"which slot", result(`{"context": {}, "value": []}`)},
		"bare list":     {"which slot", result(`[]`)},
		"null result":   {"null", result(`null`)},
		"cut off":       {"unavailable", reply(http.StatusOK, empty[:len(empty)-2])},
		"HTTP 500":      {"HTTP 500", reply(http.StatusInternalServerError, empty)},
		"oversized":     {"larger than", reply(http.StatusOK, empty+strings.Repeat(" ", 1<<20))},
		"hang-up":       {"unavailable", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })},
		"forbidden":     {"serves getProgramAccounts", reply(http.StatusForbidden, key)},
		"not offered":   {"serves getProgramAccounts", reply(http.StatusOK, `{"id": 1, "error": {"code": -32010, "message": "excluded for `+key+`"}}`)},
	} {
		// Some of these wait out every retry.
		group.Go(func() {
			record, err := jupiter.Run(t.Context(), ofWallet, keyed(enginetest.Serve(t, c.chain)), nil)
			if err == nil || record.Report != nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), key) {
				t.Errorf("%s: %v", name, err)
			} else if errors.Is(err, run.ErrUnavailable) != strings.Contains("cut off, HTTP 500, hang-up", name) {
				t.Errorf("%s is told wrongly as passing or lasting: %v", name, err)
			}
		})
	}
	group.Wait()
}

func TestThrottlingIsRetriedAndNoKeyIsKept(t *testing.T) {
	var calls atomic.Int64
	url := enginetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch calls.Add(1) {
		case 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			reply(http.StatusOK, `{"id": 1, "error": {"code": 429, "message": "Too many requests"}}`)(w, r)
		case 3:
			chainOf(sol(100, 100)).ServeHTTP(w, r)
		default:
			reply(http.StatusOK, `{"id": 1, "error": {"code": -32601, "message": "not for `+r.RequestURI+`"}}`)(w, r)
		}
	}))
	var shown strings.Builder
	record, err := jupiter.Run(t.Context(), ofWallet, keyed(url), func(p run.Progress) { shown.WriteString(p.Message) })
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprintf(&shown, "%s %s", record.Report, record.Evidence)
	if text := shown.String(); strings.Contains(text, key) || !strings.Contains(text, `"rpc_source":"`+url[len("http://"):]+`"`) ||
		!strings.Contains(text, "were not read") || !strings.Contains(text, `"verdict":"FLAG"`) {
		t.Error(text)
	}
}
