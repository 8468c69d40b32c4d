// Package migrations holds Assay's schema as numbered goose files. A released file never changes.
package migrations

import "embed"

// Files holds every migration.
//
//go:embed *.sql
var Files embed.FS
