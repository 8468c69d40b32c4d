package web_test

import (
	"bufio"
	"bytes"
	"fmt"
	"mime/multipart"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"assay/app/internal/apptest"
	"assay/jobs/jobstest"
)

func TestHeadersKeepALinkPrivate(t *testing.T) {
	t.Parallel()
	s := start(t, "--public-url=https://assay.example/")
	submitted := s.PostForm(pages+"/new", url.Values{"title": {"x"}}).Expect(http.StatusSeeOther)
	cookie, err := http.ParseSetCookie(submitted.Header.Get("Set-Cookie"))
	if err != nil || !strings.HasPrefix(cookie.Name, "__Host-") || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("the cookie is %+v (%v)", cookie, err)
	}
	page := s.Follow(submitted)
	for name, want := range map[string]string{
		"Cache-Control": "no-store", "Referrer-Policy": "strict-origin", "X-Robots-Tag": "noindex", "Content-Security-Policy": "default-src 'none'",
	} {
		if got := page.Header.Get(name); !strings.Contains(got, want) || strings.Contains(got, "unsafe") {
			t.Errorf("%s is %q", name, got)
		}
	}
	open := s.Submit(api, titled("x", public))
	if robots := s.Get(pages + "/" + open.ID).Header.Get("X-Robots-Tag"); robots != "" || open.URL != "https://assay.example"+pages+"/"+open.ID {
		t.Errorf("a public run is at %s with X-Robots-Tag %q", open.URL, robots)
	}
}

func TestOtherSitesCannotPost(t *testing.T) {
	t.Parallel()
	s := start(t, "--no-worker")
	_, path := submitForm(s.Client, url.Values{"title": {"x"}})
	for _, from := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}, {"Origin", "null"}} {
		s.PostForm(path+"/delete", nil, from...).Expect(http.StatusForbidden)
		s.Do(http.MethodPost, api, titled("x"), from...).Expect(http.StatusForbidden)
	}
	s.PostForm(path+"/delete", nil, "Origin", s.URL).Expect(http.StatusSeeOther)
}

// raw sends the start of a request and no more, and returns the status of the reply, or 0 if the server hangs up.
func raw(t *testing.T, s puppet, request string) int {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(apptest.Patience))
	_, _ = conn.Write([]byte(request))
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if timeout, ok := err.(net.Error); ok && timeout.Timeout() { //nolint:errorlint // ReadResponse returns it unwrapped
		t.Fatal("the server still waits")
	} else if err != nil {
		return 0
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

func TestOversizedAndSlowRequestsAreRefused(t *testing.T) {
	t.Parallel()
	s := start(t, "--no-worker")
	post := func(path, header string) string {
		return "POST " + path + " HTTP/1.1\r\nHost: x\r\n" + header + "\r\n\r\n"
	}
	for name, c := range map[string]struct {
		request string
		want    int
	}{
		"announced JSON": {post(api, "Content-Length: 65537"), http.StatusRequestEntityTooLarge},
		"announced form": {post(pages+"/new", "Content-Length: 9000000"), http.StatusRequestEntityTooLarge},
		"endless chunk":  {post(api, "Transfer-Encoding: chunked") + "fffffff\r\n" + strings.Repeat(" ", 70000), http.StatusRequestEntityTooLarge},
		"long header":    {post(api, "X: "+strings.Repeat("x", 30000)), http.StatusRequestHeaderFieldsTooLarge},
		"stalled body":   {post(api, "Content-Length: 100") + "{", http.StatusRequestTimeout},
		"stalled header": {"GET / HTTP/1.1\r\nHost: x\r\n", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := raw(t, s, c.request); got != c.want {
				t.Errorf("status %d, want %d", got, c.want)
			}
		})
	}
}

func TestMalformedBodiesGetAProblemDocument(t *testing.T) {
	t.Parallel()
	s := start(t, "--no-worker", "--limit-upload-kib=1")
	wide := "{"
	for i := range 65 {
		wide += fmt.Sprintf(`"%d":0,`, i)
	}
	for _, body := range []string{wide + `"":0}`, "", "null", "[]", `{"title":`, `{"title":"a","title":"b"}`, "{\"title\":\"\xff\"}", `{"title":` + strings.Repeat("[", 60000)} {
		reply := s.Do(http.MethodPost, api, body).Expect(http.StatusBadRequest)
		if reply.Header.Get("Content-Type") != "application/problem+json" || len(reply.Body) > 300 {
			t.Errorf("%.20q got %s", body, reply.Body)
		}
	}
	s.Do(http.MethodPost, pages+"/new", "title=%zz", "Content-Type", "application/x-www-form-urlencoded").Expect(http.StatusBadRequest)
	for size, want := range map[int]int{1024: http.StatusSeeOther, 1025: http.StatusUnprocessableEntity} {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		_ = form.WriteField("title", "\xff\x00")
		file, _ := form.CreateFormFile("file", "abi.json")
		_, _ = file.Write(make([]byte, size))
		_ = form.Close()
		s.Do(http.MethodPost, pages+"/new", body.String(), "Content-Type", form.FormDataContentType()).Expect(want)
	}
}

func TestAPanicIsLoggedAndNotShown(t *testing.T) {
	t.Parallel()
	s := start(t, "--no-worker")
	reply := s.Get(pages + "/panic").Expect(http.StatusInternalServerError)
	apptest.Eventually(t, "the panic is logged", func() bool { return strings.Contains(s.Log.String(), "inner detail") })
	if bytes.Contains(reply.Body, []byte("inner detail")) {
		t.Error("the page shows the cause")
	}
}

func TestStreamsAreCapped(t *testing.T) {
	t.Parallel()
	s := start(t, "--no-worker", "--limit-streams=1")
	events := s.Submit(api, titled("x", public)).API + "/events"
	first, err := s.HTTP.Get(s.URL + events)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Body.Close()
	if s.Get(events).Expect(http.StatusServiceUnavailable).Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
}

func TestHealthAndMetricsFollowTheDatabase(t *testing.T) {
	t.Parallel()
	s := start(t)
	done := s.Wait(s.Submit(api, titled("x")))
	s.Submit(api, titled("x", held))
	metricsHold := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			apptest.Eventually(t, line, func() bool { return bytes.Contains(s.Get("/metrics").Body, []byte(line+"\n")) })
		}
	}
	metricsHold(`assay_runs{kind="protocol-audit",status="running"} 1`, `assay_attempt_seconds_count{kind="protocol-audit",outcome="complete"} 1`,
		`assay_http_requests_total{route="/v1/protocol-audits",status="202"} 2`)

	restore := cutDatabase(t, s.DatabaseURL)
	s.Get("/healthz").Expect(http.StatusOK)
	s.Get("/readyz").Expect(http.StatusServiceUnavailable)
	for range 10 {
		s.Get(done.URL).Expect(http.StatusServiceUnavailable)
	}
	metricsHold("assay_database_up 0")
	restore()
	s.Get("/readyz").Expect(http.StatusOK)
	s.Get(done.URL).Expect(http.StatusOK)
}

// cutDatabase ends every connection to a database and refuses new ones.
func cutDatabase(t *testing.T, databaseURL string) (restore func()) {
	address, _ := url.Parse(databaseURL)
	name := strings.TrimPrefix(address.Path, "/")
	address.Path = "/postgres"
	admin := jobstest.Connect(t, address.String())
	do := func(format string) {
		if _, err := admin.Exec(t.Context(), fmt.Sprintf(format, name)); err != nil {
			t.Fatal(err)
		}
	}
	do(`alter database %s allow_connections false`)
	do(`select pg_terminate_backend(pid) from pg_stat_activity where datname = '%s'`)
	do(`select pg_terminate_backend(pid, 60000) from pg_stat_activity where datname = '%s'`)
	return func() { do(`alter database %s allow_connections true`) }
}
