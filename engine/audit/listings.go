package audit

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"assay/engine/internal/abis"
	"assay/engine/internal/registry"
	"assay/engine/internal/subject"
)

// listing is what a registry said of an address. Its JSON form is stored in bundles.
type listing struct {
	Source string `json:"source"`
	Name   string `json:"name,omitzero"`
	// ABI is absent for an unverified contract.
	ABI jsontext.Value `json:"abi,omitzero"`
}

// listings asks for each address's ABI once, and keeps the answers for the evidence.
type listings struct {
	ask  func(common.Address) (listing, error)
	mu   sync.Mutex
	seen map[common.Address]listing
}

func newListings(ask func(common.Address) (listing, error)) *listings {
	return &listings{ask: ask, seen: map[common.Address]listing{}}
}

func registryListings(ctx context.Context, chain string, registries Registries) *listings {
	return newListings(func(address common.Address) (listing, error) {
		entry, err := registry.Settings(registries).Lookup(ctx, chain, networks[chain].id, address)
		return listing{entry.Source, entry.Name, entry.ABI}, err
	})
}

func sandboxListings(sandbox *Sandbox) *listings {
	return newListings(func(address common.Address) (listing, error) {
		return listing{"sandbox", sandbox.contracts[address].Name, sandbox.contracts[address].ABI}, nil
	})
}

func (l *listings) all() map[common.Address]listing {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.seen)
}

func (l *listings) lookup(address common.Address) (_ *abis.ABI, source string, err error) {
	found, seen := l.all()[address]
	if !seen {
		if found, err = l.ask(address); err != nil {
			return nil, subject.SourceNone, err
		}
	}
	var artifact abis.Artifact
	if len(found.ABI) == 0 || found.ABI.Kind() == 'n' {
		found = listing{Source: subject.SourceNone}
	} else if artifact, err = abis.Read(found.ABI); err != nil {
		return nil, subject.SourceNone, fmt.Errorf("the ABI that %s has for %s cannot be read: %w", found.Source, address, err)
	} else if found.ABI, err = json.Marshal(artifact.ABI.Lines()); err != nil {
		return nil, subject.SourceNone, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen[address] = found
	return artifact.ABI, found.Source, nil
}
