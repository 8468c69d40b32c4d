package apptest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"assay/engine/run"
)

// Patience is how long a test waits for anything. It allows for a machine under heavy load.
const Patience = 2 * time.Minute

// Client is one visitor. It keeps cookies and follows no redirect.
type Client struct {
	URL  string
	HTTP *http.Client
	t    testing.TB
}

// NewClient returns a visitor who has never been to the site at url.
func NewClient(t testing.TB, url string) *Client {
	jar, _ := cookiejar.New(nil)
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	return &Client{URL: url, t: t, HTTP: &http.Client{
		Jar: jar, Transport: transport, Timeout: Patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Reply is a whole response.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	t      testing.TB
}

// Do sends a request to a path or a full URL, with headers given as name, value, name, value.
func (c *Client) Do(method, path, body string, headers ...string) Reply {
	c.t.Helper()
	request, err := http.NewRequest(method, c.URL+strings.TrimPrefix(path, c.URL), strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	return Reply{response.StatusCode, response.Header, content, c.t}
}

// Get is Do for a GET.
func (c *Client) Get(path string, headers ...string) Reply {
	c.t.Helper()
	return c.Do(http.MethodGet, path, "", headers...)
}

// PostForm posts a form as a browser would.
func (c *Client) PostForm(path string, form url.Values, headers ...string) Reply {
	c.t.Helper()
	return c.Do(http.MethodPost, path, form.Encode(), append([]string{"Content-Type", "application/x-www-form-urlencoded"}, headers...)...)
}

// Expect fails the test unless the reply has a status.
func (r Reply) Expect(status int) Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("status %d, want %d: %.2000s", r.Status, status, r.Body)
	}
	return r
}

// Decode reads the reply's JSON into target.
func (r Reply) Decode(target any) {
	r.t.Helper()
	if err := json.Unmarshal(r.Body, target, json.MatchCaseInsensitiveNames(true)); err != nil {
		r.t.Fatalf("%v in %.2000s", err, r.Body)
	}
}

// Page parses the reply's HTML.
func (r Reply) Page() *goquery.Document {
	r.t.Helper()
	page, err := goquery.NewDocumentFromReader(bytes.NewReader(r.Body))
	if err != nil {
		r.t.Fatal(err)
	}
	return page
}

// Run is a run as the API gives it.
type Run struct {
	ID, Status, Title, Visibility, URL, Slug string
	ViewToken, OwnerToken                    string
	Position                                 int
	Progress                                 run.Progress
	Failure, Verdict, ReportHash             string
	Report                                   jsontext.Value
	// API is the path of the run in the API.
	API string `json:"-"`
}

// Submit posts a submission to a kind's API path, and expects it to be accepted.
func (c *Client) Submit(api, body string, headers ...string) Run {
	c.t.Helper()
	var submitted Run
	c.Do(http.MethodPost, api, body, headers...).Expect(http.StatusAccepted).Decode(&submitted)
	submitted.API = api + "/" + submitted.ID
	return submitted
}

// Fetch returns a submitted run as it stands, keeping its tokens and its link.
func (c *Client) Fetch(r Run) Run {
	c.t.Helper()
	now := Run{API: r.API, ViewToken: r.ViewToken, OwnerToken: r.OwnerToken}
	c.Get(r.API, "X-Audit-Token", r.ViewToken).Expect(http.StatusOK).Decode(&now)
	now.URL = r.URL
	return now
}

// Wait returns a submitted run once it is complete or has failed.
func (c *Client) Wait(r Run) Run {
	c.t.Helper()
	c.Get(r.API+"/events", "X-Audit-Token", r.ViewToken).Expect(http.StatusOK)
	return c.Fetch(r)
}

// Follow takes the redirect that a form's submission gave, waits for that run to end, and returns its page.
func (c *Client) Follow(submitted Reply) Reply {
	c.t.Helper()
	link := submitted.Expect(http.StatusSeeOther).Header.Get("Location")
	path, query, _ := strings.Cut(link, "?")
	c.Get(path + "/events?" + query).Expect(http.StatusOK)
	return c.Get(link).Expect(http.StatusOK)
}

// Eventually polls until holds is true, and fails the test if it never is.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
