//go:build unix

package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"assay/app/internal/apptest"
	"assay/jobs/jobstest"
)

// TestMain lets the test binary stand in for assay, and for a plain file server to compare it with.
func TestMain(m *testing.M) {
	switch os.Getenv("ASSAY_TEST_ROLE") {
	case "assay":
		main()
	case "files":
		listener, _ := net.Listen("tcp", "127.0.0.1:0")
		fmt.Printf("url=http://%s\n", listener.Addr())
		_ = http.Serve(listener, http.FileServer(http.Dir(os.Args[1])))
	}
	m.Run()
}

// long reports whether `make fault-run` or `make load-run` asked for the full size.
var long = os.Getenv("ASSAY_LONG") != ""

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// process is a child in a process group of its own, as a shell would start it.
type process struct {
	*exec.Cmd
	t     *testing.T
	log   *apptest.Log
	ended chan struct{}
}

func command(role string, args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = []string{"ASSAY_TEST_ROLE=" + role, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// service is `assay serve` or `assay worker`, offline, with a data folder of its own.
func service(t *testing.T, name string, flags ...string) *exec.Cmd {
	args := append([]string{name, "--data-dir=" + t.TempDir(), "--log-level=debug"}, apptest.Offline...)
	if name == "serve" {
		args = append(args, "--addr=127.0.0.1:0", "--examples=false", "--limits=off")
	}
	return command("assay", append(args, flags...)...)
}

func spawn(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd, t, apptest.NewLog(t), make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.log, p.log, &syscall.SysProcAttr{Setpgid: true}
	must(0, cmd.Start())(t)
	go func() {
		_ = cmd.Wait()
		close(p.ended)
	}()
	t.Cleanup(func() { p.signal(syscall.SIGTERM) })
	return p
}

// signal sends a signal to the whole group, as a terminal does, and waits for the process to end.
func (p *process) signal(signal syscall.Signal) {
	if p.running() {
		_ = syscall.Kill(-p.Process.Pid, signal)
		<-p.ended
	}
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

var serving = regexp.MustCompile(`url=(http://\S+)\n`)

// client waits for the site to answer.
func (p *process) client() *apptest.Client {
	p.t.Helper()
	apptest.Eventually(p.t, "the site is served", func() bool {
		if !p.running() {
			p.t.Fatalf("the process ended: %v", p.ProcessState)
		}
		return serving.MatchString(p.log.String())
	})
	return apptest.NewClient(p.t, serving.FindStringSubmatch(p.log.String())[1])
}

func assay(t *testing.T, args ...string) string {
	t.Helper()
	cmd := command("assay", args...)
	complaints := apptest.NewLog(t)
	cmd.Stderr = complaints
	return string(must(cmd.Output())(t))
}

func TestAPrivateInstanceSurvivesKillAndCleansUpAfterCtrlC(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	data, pidFile := "--data-dir="+dir, filepath.Join(dir, "postgres", "data", "postmaster.pid")
	// Whatever fails below, a last user leaves and so stops Postgres.
	t.Cleanup(func() { assay(t, "migrate", data) })
	sample := apptest.Samples()[1]
	first := spawn(t, service(t, "serve", data))
	site := first.client()
	kept := site.Wait(site.Submit(sample.API, sample.Body))
	first.signal(syscall.SIGKILL)

	second := spawn(t, service(t, "serve", data))
	site = second.client()
	if now := site.Fetch(kept); now.ReportHash == "" || now.ReportHash != kept.ReportHash {
		t.Errorf("after kill -9 the run is %+v", now)
	}
	if listed := assay(t, "list", data); !strings.Contains(listed, kept.ID) {
		t.Errorf("beside the site, list printed %q", listed)
	}
	site.Wait(site.Submit(sample.API, sample.Body))

	pid, _, _ := strings.Cut(string(must(os.ReadFile(pidFile))(t)), "\n")
	_ = syscall.Kill(-second.Process.Pid, syscall.SIGINT)
	apptest.Eventually(t, "it is stopping", func() bool { return strings.Contains(second.log.String(), "stopping") })
	second.signal(syscall.SIGINT)
	if _, err := os.Stat(pidFile); err == nil {
		t.Errorf("Ctrl-C, twice, left Postgres running as process %s", pid)
	}
}

func TestTwoWebProcessesShareTheLimits(t *testing.T) {
	t.Parallel()
	flags := []string{"--database-url=" + jobstest.Database(t), "--no-worker", "--limits=on", "--limit-active=0", "--trusted-proxies=127.0.0.1"}
	processes := []*process{spawn(t, service(t, "serve", flags...)), spawn(t, service(t, "serve", flags...))}
	sites := []*apptest.Client{processes[0].client(), processes[1].client()}
	sample := apptest.Samples()[1]
	admitted := func(visitors int) int32 {
		var count atomic.Int32
		var all sync.WaitGroup
		for i := range 100 {
			all.Go(func() {
				from := fmt.Sprintf("10.0.%d.%d", visitors, i%visitors)
				if reply := sites[i%2].Do(http.MethodPost, sample.API, sample.Body, "X-Forwarded-For", from); reply.Status == http.StatusAccepted {
					count.Add(1)
				} else {
					reply.Expect(http.StatusTooManyRequests)
				}
			})
		}
		all.Wait()
		return count.Load()
	}
	if one, many := admitted(1), admitted(100); one != 3 || many != 27 {
		t.Errorf("admitted %d from one visitor and then %d from a hundred; the caps are 3 a minute and 30 waiting", one, many)
	}
}
