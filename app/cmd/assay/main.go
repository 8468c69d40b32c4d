// Assay tests DeFi protocols and autonomous agents before money depends on them.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"assay/app/internal/cli"
)

func main() {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The first signal asks for a clean stop; a second one ends the process at once.
	context.AfterFunc(ctx, restore)
	os.Exit(cli.Main(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
