//go:build unix

package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// launch creates the data if need be and starts Postgres, which inherits folder and its lock.
func launch(ctx context.Context, opts Options, folder *os.File) error {
	version, _ := os.ReadFile(filepath.Join(opts.Dir, "data", "PG_VERSION"))
	bin, err := binaries(opts, strings.TrimSpace(string(version)))
	if err != nil {
		return err
	}
	owner, err := account(opts.Dir)
	if err != nil {
		return err
	}
	home := opts.Dir
	if owner != nil && runtime.GOOS == "linux" {
		// Root's folders are closed to the owner, but a descriptor that it inherits is not.
		home = "/proc/self/fd/3"
	}
	command := func(ctx context.Context, name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, filepath.Join(bin, name), args...)
		cmd.Dir, cmd.ExtraFiles = "/", []*os.File{folder}
		cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
		// In a session of its own, Postgres misses the Ctrl-C and outlasts the workers' last writes.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: owner}
		return cmd
	}
	if err := give(opts.Dir, owner); err != nil {
		return err
	}

	if version == nil {
		// An interrupted first start must not leave something that looks like data.
		fresh := filepath.Join(opts.Dir, "fresh")
		if err := os.RemoveAll(fresh); err != nil {
			return err
		}
		opts.Log.Info("creating a private database", "folder", opts.Dir)
		args := []string{"-D", home + "/fresh", "-U", "assay", "--auth=trust", "--encoding=UTF8", "--locale=C"}
		if opts.Scratch {
			args = append(args, "--no-sync")
		}
		if output, err := command(context.WithoutCancel(ctx), "initdb", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("initdb: %w\n%s", err, output)
		}
		if err := os.Rename(fresh, filepath.Join(opts.Dir, "data")); err != nil {
			return err
		}
	}

	// The folder's lock proves that whatever wrote this file is gone.
	if _, socket := postmaster(opts.Dir); socket != "" {
		for _, name := range []string{".s.PGSQL.5432", ".s.PGSQL.5432.lock", ""} {
			_ = os.Remove(filepath.Join(socket, name))
		}
	}
	_ = os.Remove(filepath.Join(opts.Dir, pidFile))
	log, err := os.OpenFile(filepath.Join(opts.Dir, logFile), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// A socket's path is limited to about 100 bytes, which rules out the data folder and $TMPDIR.
	socket, err := os.MkdirTemp("/tmp", "assay-socket-")
	if err != nil {
		return err
	}
	args := []string{"-D", home + "/data", "-k", socket, "-p", "5432", "-c", "listen_addresses="}
	if opts.Scratch {
		args = append(args, "-F", "-c", "max_connections=400")
	}
	server := command(context.WithoutCancel(ctx), "postgres", args...)
	server.Stdout, server.Stderr = log, log
	if err := errors.Join(give(socket, owner), server.Start()); err != nil {
		return err
	}
	go func() { _ = server.Wait() }()
	return nil
}

// account picks the user for a Postgres that root starts, since it refuses to run as root. It is nil otherwise.
func account(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	if data, err := os.Stat(filepath.Join(dir, "data")); err == nil {
		if stat := data.Sys().(*syscall.Stat_t); stat.Uid != 0 {
			return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}, nil
		}
		return nil, errors.New("its data belongs to root, as after a copy that kept no owners: run chown -R postgres on the folder")
	}
	for _, name := range []string{"postgres", "nobody"} {
		if found, err := user.Lookup(name); err == nil {
			uid, _ := strconv.Atoi(found.Uid)
			gid, _ := strconv.Atoi(found.Gid)
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
		}
	}
	return nil, errors.New("postgres cannot run as root, and there is no user named postgres or nobody")
}

func give(path string, owner *syscall.Credential) error {
	if owner == nil {
		return nil
	}
	return os.Chown(path, int(owner.Uid), int(owner.Gid))
}
