//go:build unix

package postgres

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	embedded "github.com/fergusstrange/embedded-postgres"
)

// oldestMajor is the oldest Postgres that Assay's SQL and River both run on.
const oldestMajor = 14

// installPlaces are where Debian, Red Hat, Homebrew and Postgres.app keep a server that is not on PATH.
var installPlaces = []string{
	"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin", "/Applications/Postgres.app/Contents/Versions/*/bin",
}

// downloads are by major version: data stays with the one that made it. The last is for new data.
var downloads = []embedded.PostgresVersion{embedded.V14, embedded.V15, embedded.V16, embedded.V18, embedded.V17}

// binaries returns the folder of initdb and postgres, of the given major version or, for "", of any that serves.
func binaries(opts Options, major string) (string, error) {
	var found []string
	if path, err := exec.LookPath("initdb"); err == nil {
		path, _ = filepath.EvalSymlinks(path)
		found = append(found, filepath.Dir(path))
	}
	for _, pattern := range installPlaces {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches)
		found = append(found, matches...)
	}
	for _, bin := range found {
		if has := majorOf(bin); strconv.Itoa(has) == major || (major == "" && has >= oldestMajor) {
			return bin, nil
		}
	}
	version := downloads[len(downloads)-1]
	if major != "" {
		i := slices.IndexFunc(downloads, func(v embedded.PostgresVersion) bool { return strings.HasPrefix(string(v), major+".") })
		if i < 0 {
			return "", fmt.Errorf("its data needs Postgres %s, which is not installed", major)
		}
		version = downloads[i]
	}
	return download(opts, version)
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// majorOf is 0 for a folder with no working server.
func majorOf(bin string) int {
	output, _ := exec.Command(filepath.Join(bin, "postgres"), "--version").Output()
	match := versionLine.FindSubmatch(output)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1]))
	return major
}

// rootDownloads is open to the user that Postgres runs as, unlike root's own folders.
var rootDownloads = "/var/cache/assay"

func download(opts Options, version embedded.PostgresVersion) (string, error) {
	cache := filepath.Join(opts.Dir, "downloads")
	if os.Geteuid() == 0 {
		cache = rootDownloads
	}
	home := filepath.Join(cache, "postgres-"+string(version))
	// The library only downloads on its way to starting a server. Data that cannot exist stops it there.
	config := embedded.DefaultConfig().Version(version).Port(0).Logger(io.Discard).CachePath(cache).BinariesPath(home).
		RuntimePath(filepath.Join(cache, "unused")).DataPath(filepath.Join(os.DevNull, "none"))
	if opts.Mirror != "" {
		config = config.BinaryRepositoryURL(opts.Mirror)
	}
	bin := filepath.Join(home, "bin")
	if majorOf(bin) != 0 {
		return bin, nil
	}
	opts.Log.Info("no Postgres is installed: downloading one", "version", version)
	if err := embedded.NewDatabase(config).Start(); majorOf(bin) == 0 {
		cause := strings.ReplaceAll(err.Error(), cmp.Or(opts.Mirror, "\x00"), "the mirror")
		return "", fmt.Errorf("no Postgres is installed and the download failed (%s)\n"+
			"Install Postgres %d or later (apt install postgresql, or brew install postgresql), or set DATABASE_URL", cause, oldestMajor)
	}
	return bin, nil
}
