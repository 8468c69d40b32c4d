package fork

import (
	"maps"
	"math/big"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/holiman/uint256"
)

// State is the chain's state with some changes, inside one block. It never changes: each step
// gives a new State. So cases share one without copying it, and a step that two cases both
// take is computed once.
type State struct {
	fork *Fork
	// Block and Time are those of the block in which the next message runs.
	Block, Time uint64
	changes     Values
	// Parent is the state that this one was derived from, and Wrote the key that Write changed.
	Parent *State
	Wrote  *Key

	mu    sync.Mutex
	steps map[any]func() any
}

// Start returns the chain's own state, inside the forked block.
func (f *Fork) Start() *State {
	return &State{fork: f, Block: uint64(f.chain.Header.Number), Time: uint64(f.chain.Header.Time), changes: Values{}}
}

// Fork returns the fork that s belongs to.
func (s *State) Fork() *Fork { return s.fork }

func step[T any](s *State, key any, take func() T) T {
	s.mu.Lock()
	once := s.steps[key]
	if once == nil {
		if s.steps == nil {
			s.steps = map[any]func() any{}
		}
		once = sync.OnceValue(func() any { return take() })
		s.steps[key] = once
	}
	s.mu.Unlock()
	return once().(T)
}

func (s *State) derive(changes Values) *State {
	return &State{fork: s.fork, Block: s.Block, Time: s.Time, changes: changes, Parent: s}
}

// NextBlock moves on by one block.
func (s *State) NextBlock() *State { return s.Wait(s.fork.rules.blockSeconds) }

// Wait moves on by seconds, and by the blocks that the chain makes in that time.
func (s *State) Wait(seconds uint64) *State {
	return step(s, seconds, func() *State {
		later, each := s.derive(s.changes), s.fork.rules.blockSeconds
		later.Time += seconds
		later.Block += (seconds + each - 1) / each
		return later
	})
}

// Write sets a storage slot or, for an account's key, its native balance.
func (s *State) Write(key Key, word common.Hash) *State {
	type write struct {
		key  Key
		word common.Hash
	}
	return step(s, write{key, word}, func() *State {
		value := Value{Word: word}
		if key.Kind == KindAccount {
			account := s.Account(key.Address)
			account.Balance = new(uint256.Int).SetBytes32(word[:])
			value.Account = &account
		}
		written := s.derive(maps.Clone(s.changes))
		written.changes[key], written.Wrote = value, &key
		return written
	})
}

// Undelegated takes an EIP-7702 delegation off an account. It returns s where there is none.
func (s *State) Undelegated(address common.Address) *State {
	account := s.Account(address)
	if _, delegated := types.ParseDelegation(account.Code); !delegated {
		return s
	}
	account.Code, account.CodeHash = nil, emptyCodeHash
	plain := s.derive(maps.Clone(s.changes))
	plain.changes[AccountKey(address)] = Value{Account: &account}
	return plain
}

// Written is the word that Write set, where Wrote is not nil.
func (s *State) Written() common.Hash { return s.changes[*s.Wrote].Word }

// Account returns an account, which is empty where there is none.
func (s *State) Account(address common.Address) Account {
	if account := s.read(AccountKey(address)).Account; account != nil {
		return *account
	}
	return Account{Balance: new(uint256.Int), CodeHash: emptyCodeHash}
}

// Balance returns an account's native balance.
func (s *State) Balance(address common.Address) *big.Int { return s.Account(address).Balance.ToBig() }

// HasCode reports whether address is a contract.
func (s *State) HasCode(address common.Address) bool { return len(s.Account(address).Code) > 0 }

// Storage returns one slot.
func (s *State) Storage(address common.Address, slot common.Hash) common.Hash {
	return s.read(SlotKey(address, slot)).Word
}

func (s *State) read(key Key) Value {
	for s.fork.Err() == nil {
		r := newReader(s)
		value := r.get(key)
		if len(r.missing) == 0 {
			s.fork.use(r.used)
			return value
		}
		s.fork.fetch(r.missing...)
	}
	return Value{}
}
