// Package jobstest gives each test a real, migrated database of its own. It is test
// support for this repository and carries no promise of stability.
package jobstest

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"assay/jobs"
	"assay/jobs/postgres"
)

// lifeline stays open until the test binary ends, however it ends.
var lifeline any

// sweeper waits for its input to close, then stops the server in $1 and removes what it left.
const sweeper = `trap '' INT HUP TERM; read -r _
pid=$(sed -n 1p "$1/data/postmaster.pid") socket=$(sed -n 5p "$1/data/postmaster.pid")
kill -QUIT "$pid"; sleep 1; rm -rf "$1" "$socket"`

// server is one Postgres for the whole test binary, with the schema in the database "migrated".
var server = sync.OnceValues(func() (string, error) {
	ctx, quiet := context.Background(), slog.New(slog.DiscardHandler)
	dir, err := os.MkdirTemp("", "assay-test-")
	if err != nil {
		return "", err
	}
	sweep := exec.Command("sh", "-c", sweeper, "sh", dir)
	if lifeline, err = sweep.StdinPipe(); err != nil {
		return "", err
	}
	if err := sweep.Start(); err != nil {
		return "", err
	}
	private, err := postgres.Start(ctx, postgres.Options{Dir: dir, Scratch: true, Log: quiet})
	if err != nil {
		return "", err
	}
	lifeline = []any{lifeline, private}
	address, err := create(private.URL, "migrated", "template0")
	if err != nil {
		return "", err
	}
	store, err := jobs.Open(ctx, address, quiet)
	if err != nil {
		return "", err
	}
	defer store.Close()
	return private.URL, store.Migrate(ctx)
})

func create(server, name, template string) (string, error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return "", err
	}
	_, err = conn.Exec(ctx, "create database "+name+" template "+template)
	address, _ := url.Parse(server)
	address.Path = "/" + name
	return address.String(), errors.Join(err, conn.Close(ctx))
}

func database(t testing.TB, template string) string {
	t.Helper()
	address, err := server()
	if err == nil {
		address, err = create(address, "test_"+strings.ToLower(rand.Text()), template)
	}
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// Database returns the URL of a new database that holds the schema and no rows.
func Database(t testing.TB) string {
	t.Helper()
	return database(t, "migrated")
}

// Blank returns the URL of a new database with no schema.
func Blank(t testing.TB) string {
	t.Helper()
	return database(t, "template0")
}

// Connect opens a connection that lasts as long as the test.
func Connect(t testing.TB, address string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}
