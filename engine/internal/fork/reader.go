package fork

import (
	"maps"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
)

var emptyCodeHash = types.EmptyCodeHash

// reader serves one execution. It never waits and never fails: what is not in hand reads as
// empty and is listed in missing, which makes the execution a throwaway one.
type reader struct {
	state   *State
	missing []Key
	// seen lists what the EVM asked for, in order. It reads every slot before it writes it.
	seen []Key
	// used is the part of the chain's own state that was read.
	used Values
}

func newReader(s *State) *reader { return &reader{state: s, used: Values{}} }

func (r *reader) get(key Key) Value {
	if value, ok := r.state.changes[key]; ok {
		return value
	}
	if key.Kind == KindSlot && !r.get(AccountKey(key.Address)).Account.hasStorage() {
		return Value{}
	}
	value, ok := r.state.fork.lookup(key)
	if ok {
		r.used[key] = value
	} else {
		r.missing = append(r.missing, key)
	}
	return value
}

func (r *reader) Account(address common.Address) (*types.StateAccount, error) {
	r.seen = append(r.seen, AccountKey(address))
	account := r.get(AccountKey(address)).Account
	if account == nil {
		return nil, nil
	}
	return &types.StateAccount{Nonce: account.Nonce, Balance: account.Balance, Root: types.EmptyRootHash, CodeHash: account.CodeHash[:]}, nil
}

func (r *reader) Storage(address common.Address, slot common.Hash) (common.Hash, error) {
	r.seen = append(r.seen, SlotKey(address, slot))
	return r.get(SlotKey(address, slot)).Word, nil
}

func (r *reader) Code(address common.Address, _ common.Hash) []byte {
	if account := r.get(AccountKey(address)).Account; account != nil {
		return account.Code
	}
	return nil
}

func (r *reader) CodeSize(address common.Address, hash common.Hash) int {
	return len(r.Code(address, hash))
}

func (r *reader) Has(address common.Address, hash common.Hash) bool {
	return r.CodeSize(address, hash) > 0
}

func (r *reader) blockHash(number uint64) common.Hash {
	header, key := r.state.fork.chain.Header, blockHashKey(number)
	switch forked := uint64(header.Number); {
	case number > forked:
		// The blocks that cases run in were never mined, so any fixed hash serves.
		return crypto.Keccak256Hash(header.Hash[:], key.Word[:])
	case number == forked:
		return header.Hash
	case number == forked-1:
		return header.ParentHash
	}
	return r.get(key).Word
}

// changes returns the state's changes with those that a finalised execution made in db.
func (r *reader) changes(db *state.StateDB) Values {
	changes := maps.Clone(r.state.changes)
	for _, key := range r.seen {
		before := r.get(key)
		if key.Kind == KindSlot {
			if word := db.GetState(key.Address, key.Word); word != before.Word {
				changes[key] = Value{Word: word}
			}
			continue
		}
		was := before.Account
		if !db.Exist(key.Address) {
			if was != nil {
				maps.DeleteFunc(changes, func(k Key, _ Value) bool { return k.Address == key.Address })
				changes[key] = Value{}
			}
			continue
		}
		now := Account{
			Nonce: db.GetNonce(key.Address), Balance: db.GetBalance(key.Address),
			CodeHash: db.GetCodeHash(key.Address), created: !was.hasStorage(),
		}
		if was != nil && now.CodeHash == was.CodeHash {
			if now.Code = was.Code; now.Nonce == was.Nonce && now.Balance.Eq(was.Balance) {
				continue
			}
		} else {
			now.Code = db.GetCode(key.Address)
		}
		changes[key] = Value{Account: &now}
	}
	return changes
}
