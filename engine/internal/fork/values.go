package fork

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/holiman/uint256"
)

// KeyKind says what a Key names.
type KeyKind uint8

// The things that the EVM reads from a chain.
const (
	KindAccount KeyKind = iota
	KindSlot
	KindBlockHash
)

// Key names one piece of a chain's state at the forked block.
type Key struct {
	Kind    KeyKind
	Address common.Address
	// Word is a slot, or a block's number.
	Word common.Hash
}

// AccountKey names an account's balance, nonce and code.
func AccountKey(address common.Address) Key { return Key{Kind: KindAccount, Address: address} }

// SlotKey names a storage slot.
func SlotKey(address common.Address, slot common.Hash) Key { return Key{KindSlot, address, slot} }

func blockHashKey(number uint64) Key {
	return Key{Kind: KindBlockHash, Word: uint256.NewInt(number).Bytes32()}
}

// Block is the number in a key of KindBlockHash.
func (k Key) Block() uint64 { return k.Word.Big().Uint64() }

func (k Key) String() string {
	switch k.Kind {
	case KindAccount:
		return "the account " + k.Address.Hex()
	case KindSlot:
		return fmt.Sprintf("slot %s of %s", k.Word.Hex(), k.Address.Hex())
	}
	return fmt.Sprint("the hash of block ", k.Block())
}

// Value is a Word for a slot or a block hash, and else an Account, which is nil where there is none.
type Value struct {
	Word    common.Hash
	Account *Account
}

// Account does not change once made.
type Account struct {
	Nonce    uint64
	Balance  *uint256.Int
	Code     []byte
	CodeHash common.Hash
	// created is set once the chain's storage no longer belongs to the account.
	created bool
}

// NewAccount returns nil for an empty account, which the EVM treats as absent (EIP-161).
func NewAccount(nonce uint64, balance *uint256.Int, code []byte) *Account {
	if nonce == 0 && balance.IsZero() && len(code) == 0 {
		return nil
	}
	return &Account{Nonce: nonce, Balance: balance, Code: code, CodeHash: crypto.Keccak256Hash(code)}
}

// hasStorage is false for an account that never ran code, so its slots need not be fetched.
func (a *Account) hasStorage() bool {
	return a != nil && !a.created && (a.Nonce > 0 || len(a.Code) > 0)
}

// IsNative reports whether the account is one of Base's B20 tokens. They are precompiles
// whose code reads 0xef, so no EVM outside Base's own client can run them.
func (a *Account) IsNative() bool { return a != nil && bytes.Equal(a.Code, []byte{0xef}) }

// Values is part of a chain's state. Its JSON form is stored in bundles and so cannot change.
type Values map[Key]Value

type valuesDocument struct {
	Accounts    map[common.Address]accountDocument             `json:"accounts"`
	Storage     map[common.Address]map[common.Hash]common.Hash `json:"storage"`
	BlockHashes map[uint64]common.Hash                         `json:"blockHashes"`
}

type accountDocument struct {
	Nonce   hexutil.Uint64 `json:"nonce"`
	Balance hexutil.U256   `json:"balance"`
	Code    hexutil.Bytes  `json:"code"`
}

// MarshalJSONTo gives the same bytes for the same values.
func (v Values) MarshalJSONTo(encoder *jsontext.Encoder) error {
	document := valuesDocument{
		map[common.Address]accountDocument{}, map[common.Address]map[common.Hash]common.Hash{}, map[uint64]common.Hash{},
	}
	for key, value := range v {
		switch account := value.Account; {
		case key.Kind == KindBlockHash:
			document.BlockHashes[key.Block()] = value.Word
		case key.Kind == KindSlot:
			if document.Storage[key.Address] == nil {
				document.Storage[key.Address] = map[common.Hash]common.Hash{}
			}
			document.Storage[key.Address][key.Word] = value.Word
		case account == nil:
			document.Accounts[key.Address] = accountDocument{}
		default:
			document.Accounts[key.Address] = accountDocument{hexutil.Uint64(account.Nonce), hexutil.U256(*account.Balance), account.Code}
		}
	}
	return json.MarshalEncode(encoder, document, json.Deterministic(true))
}

// UnmarshalJSON reads what MarshalJSONTo wrote.
func (v *Values) UnmarshalJSON(data []byte) error {
	var document valuesDocument
	if err := json.Unmarshal(data, &document); err != nil {
		return err
	}
	values := Values{}
	for address, a := range document.Accounts {
		values[AccountKey(address)] = Value{Account: NewAccount(uint64(a.Nonce), (*uint256.Int)(&a.Balance), a.Code)}
	}
	for address, slots := range document.Storage {
		for slot, word := range slots {
			values[SlotKey(address, slot)] = Value{Word: word}
		}
	}
	for number, hash := range document.BlockHashes {
		values[blockHashKey(number)] = Value{Word: hash}
	}
	*v = values
	return nil
}

// Compare orders keys, for results that must not depend on a map's order.
func (k Key) Compare(other Key) int {
	return cmp.Or(k.Address.Cmp(other.Address), cmp.Compare(k.Kind, other.Kind), k.Word.Cmp(other.Word))
}

// Equal reports whether two values of one key are the same.
func (v Value) Equal(other Value) bool {
	a, b := v.Account, other.Account
	if a == nil || b == nil {
		return a == b && v.Word == other.Word
	}
	return a.Nonce == b.Nonce && a.Balance.Eq(b.Balance) && a.CodeHash == b.CodeHash
}
