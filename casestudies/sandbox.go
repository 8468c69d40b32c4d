package casestudies

import (
	"embed"
	"errors"
	"io/fs"
	"sync"

	"assay/engine/audit"
)

//go:embed all:built
var built embed.FS

// Sandbox returns the chain that the studies run on. It holds other people's bytecode, so only
// `make` puts it in the binary. Without it, Sandbox returns nil, which an audit reads as an empty chain.
func Sandbox() (*audit.Sandbox, error) { return sandbox() }

var sandbox = sync.OnceValues(func() (*audit.Sandbox, error) {
	data, err := built.ReadFile("built/sandbox.json")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return audit.ReadSandbox(data)
})
