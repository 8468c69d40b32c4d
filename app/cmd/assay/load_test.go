//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"assay/app/internal/apptest"
	"assay/casestudies"
	"assay/jobs/jobstest"
)

var peak = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakMB is the most memory that the process has ever had resident.
func (p *process) peakMB() int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)))(p.t)
	return must(strconv.Atoi(string(peak.FindSubmatch(status)[1])))(p.t) * 1024 / 1e6
}

var crowd = &http.Client{Timeout: apptest.Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 1000, DisableCompression: true}}

// pace sends rate requests a second whether or not earlier ones have been answered, and
// times each from when it was due, so that a stall cannot hide the requests that it delays.
func pace(t *testing.T, rate int, span time.Duration, address func(i int) string) (summary string, p99 time.Duration) {
	took := make([]time.Duration, int(span.Seconds()*float64(rate)))
	var all sync.WaitGroup
	started := time.Now()
	for i := range took {
		due := started.Add(time.Duration(i) * time.Second / time.Duration(rate))
		time.Sleep(time.Until(due))
		all.Go(func() {
			request, _ := http.NewRequest(http.MethodGet, address(i), nil)
			request.Header.Set("Accept-Encoding", "gzip")
			reply, err := crowd.Do(request)
			if err != nil {
				t.Error(err)
				return
			}
			defer reply.Body.Close()
			if _, err := io.Copy(io.Discard, reply.Body); err != nil || reply.StatusCode != http.StatusOK {
				t.Errorf("status %d (%v)", reply.StatusCode, err)
			}
			took[i] = time.Since(due)
		})
	}
	all.Wait()
	slices.Sort(took)
	p99 = took[len(took)*99/100]
	return fmt.Sprintf("%d a second: p50 %s, p99 %s", rate, took[len(took)/2].Round(10*time.Microsecond), p99.Round(10*time.Microsecond)), p99
}

const copies = `
	with copied as (
		insert into runs (id, kind, status, title, public, finished_at, verdict, report_hash)
		select 'copy' || n, kind, status, title, true, now(), verdict, report_hash from runs, generate_series(1, $2::int) n where id = $1 returning id)
	insert into documents select copied.id, folder, name, content from copied, documents where run_id = $1 and folder = 'report'`

func TestReportPagesAndStreamsUnderLoad(t *testing.T) {
	stored, streams, span := 20, 60, 200*time.Millisecond
	if long {
		stored, streams, span = 10000, 1000, 10*time.Second
	}
	database := jobstest.Database(t)
	db := jobstest.Connect(t, database)
	audits, episodes := apptest.Samples()[0], apptest.Samples()[1]
	setUp := apptest.Start(t, "--database-url="+database)
	report := setUp.Wait(setUp.Submit(audits.API, fmt.Sprintf(`{"config": %s}`, casestudies.Studies()[1].Config)))
	if setUp.Stop(); report.Status != "complete" {
		t.Fatal(report.Failure)
	}
	must(db.Exec(t.Context(), copies, report.ID, stored))(t)
	must(db.Exec(t.Context(), "analyze"))(t)

	web := spawn(t, service(t, "serve", "--no-worker", "--log-level=info", "--database-url="+database))
	site := web.client()
	var waiting []apptest.Run
	for range 30 {
		waiting = append(waiting, site.Submit(episodes.API, episodes.Body))
	}
	var caughtUp atomic.Int32
	for i := range streams {
		r := waiting[i%len(waiting)]
		reply := must(crowd.Get(site.URL + episodes.Pages + "/" + r.ID + "/events?t=" + r.ViewToken))(t) //nolint:bodyclose // deferred below
		defer reply.Body.Close()
		go func() {
			for lines := bufio.NewScanner(reply.Body); lines.Scan(); {
				if strings.Contains(lines.Text(), "10 of 10") {
					caughtUp.Add(1)
				}
			}
		}()
	}
	var lastStep time.Time
	for step := range 10 {
		time.Sleep(span / 50)
		lastStep = time.Now()
		must(db.Exec(t.Context(), `update runs set progress = $1 where status = 'queued'`, fmt.Appendf(nil, `[{"message":"step","done":%d,"total":10}]`, step+1)))(t)
	}
	apptest.Eventually(t, "every stream has the last step", func() bool { return int(caughtUp.Load()) == streams })
	t.Logf("a step reached all %d streams in %s", streams, time.Since(lastStep).Round(time.Millisecond))

	page := site.URL + strings.TrimPrefix(report.URL, setUp.URL)
	packed := site.Get(page, "Accept-Encoding", "gzip").Expect(http.StatusOK).Body
	files := t.TempDir()
	must(0, os.WriteFile(filepath.Join(files, "page.gz"), packed, 0o644))(t)
	file := spawn(t, command("files", files)).client().URL + "/page.gz"
	served, p99 := pace(t, 500, span, func(int) string { return page })
	static, _ := pace(t, 500, span, func(int) string { return file })
	uncached, _ := pace(t, 50, span, func(i int) string { return fmt.Sprint(site.URL, audits.Pages, "/copy", 1+i%stored) })
	t.Logf("a report page of %d bytes (%d gzipped), with %d runs stored and the streams open", len(site.Get(page).Body), len(packed), stored)
	t.Logf("  from Assay, %s", served)
	t.Logf("  as a static file, %s", static)
	t.Logf("  a different report each time, %s", uncached)

	var connections int
	must(0, db.QueryRow(t.Context(), `select count(*) - 1 from pg_stat_activity where datname = current_database() and backend_type = 'client backend'`).Scan(&connections))(t)
	t.Logf("%d database connections; peak memory %d MB", connections, web.peakMB())
	if connections > 9 || web.peakMB() >= 300 || (long && p99 >= 50*time.Millisecond) {
		t.Error("over 9 connections, 300 MB or a p99 of 50 ms")
	}
}
