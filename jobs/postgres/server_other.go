//go:build !unix

package postgres

import (
	"context"
	"errors"
)

// Start is not available on this system.
func Start(context.Context, Options) (Server, error) {
	return Server{}, errors.New("the private database needs Linux or macOS: set DATABASE_URL")
}
