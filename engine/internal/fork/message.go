package fork

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/params"
	"github.com/holiman/uint256"
)

const (
	// MaxGas is Osaka's cap on a transaction (EIP-7825), which every message gets under any rules.
	MaxGas = params.MaxTxGas
	// maxRounds bounds the round trips for one message, each of which depends on the last.
	maxRounds = 300
	maxOutput = 32 << 10
)

// Message is a call, or a creation where To is nil.
type Message struct {
	From  common.Address
	To    *common.Address
	Value uint256.Int
	Data  []byte
}

// Result is how a message ended. It does not change once made.
type Result struct {
	// Err is nil on success. It is the EVM's own error, such as a revert, or why the message was invalid.
	Err error
	// Invalid is set where no block could hold the message, so it did not run.
	Invalid bool
	GasUsed uint64
	// Output is what was returned or reverted with, up to 32 KiB.
	Output []byte
	Logs   []*types.Log
	// Read lists the accounts and slots that the message touched, in order. Only Call sets it.
	Read []Key
	// Trace is set by Send and Apply.
	Trace *Trace
	// After is the state afterwards. Call does not set it.
	After *State
}

type mode uint8

const (
	modeCall mode = iota
	modeSimulate
	modeSend
)

// Call runs a message for its output alone, with no fee, as eth_call does.
func (s *State) Call(m Message) *Result { return s.run(m, modeCall) }

// Simulate runs a message as Send does, without a trace, which is about twice as fast.
func (s *State) Simulate(m Message) *Result { return s.run(m, modeSimulate) }

// Send runs a message as its sender's next transaction, at the block's base fee and with no tip.
// The sender may be any account.
func (s *State) Send(m Message) *Result { return s.run(m, modeSend) }

func (s *State) run(m Message, how mode) *Result {
	type identity struct {
		from, to common.Address
		creates  bool
		value    uint256.Int
		data     string
		how      mode
	}
	id := identity{from: m.From, creates: m.To == nil, value: m.Value, data: string(m.Data), how: how}
	if m.To != nil {
		id.to = *m.To
	}
	result := step(s, id, func() *Result {
		price := new(uint256.Int)
		if how != modeCall {
			price.SetFromBig(s.fork.BaseFee())
		}
		message := &core.Message{
			From: m.From, To: m.To, Value: &m.Value, Data: m.Data,
			GasLimit: s.fork.GasLimit(), GasPrice: price, GasFeeCap: price, GasTipCap: new(uint256.Int),
		}
		return s.settle(message.SkipNonceCheck().SkipEOACheck(), how)
	})
	if s.fork.Observe != nil {
		s.fork.Observe(Execution{s, m, result})
	}
	return result
}

// Apply runs a transaction that somebody else made, with every check that a chain would make.
func (s *State) Apply(message *core.Message) *Result { return s.settle(message, modeSend) }

// GasLimit is the gas that each message gets.
func (f *Fork) GasLimit() uint64 { return min(MaxGas, uint64(f.chain.Header.GasLimit)) }

// BaseFee is the forked block's, and stays so.
func (f *Fork) BaseFee() *big.Int { return f.chain.Header.BaseFee.ToInt() }

// settle repeats a message until a run of it needs nothing that is not in hand. The runs before
// that one are thrown away; they only name keys, so that many are fetched in each round trip.
func (s *State) settle(message *core.Message, how mode) *Result {
	f := s.fork
	for round := 0; f.Err() == nil; round++ {
		r := newReader(s)
		result := s.execute(r, message, how)
		if len(r.missing) == 0 {
			f.use(r.used)
			return result
		}
		if round == maxRounds {
			f.Fail(fmt.Errorf("one call needs more than %d round trips to the endpoint, which is its budget", maxRounds))
		}
		// Most messages miss one key or none; the endpoint's tracer is worth a trip only for the others.
		if guesser, ok := f.chain.Source.(Guesser); ok && round == 1 {
			m := Message{From: message.From, To: message.To, Value: *message.Value, Data: message.Data}
			r.missing = append(r.missing, guesser.Guess(f.ctx, m, s.changes)...)
		}
		f.fetch(r.missing...)
	}
	return s.invalid(f.Err())
}

func (s *State) invalid(err error) *Result {
	return &Result{Err: err, Invalid: true, Trace: &Trace{Root: &Frame{Err: err}}, After: s}
}

func (s *State) execute(r *reader, message *core.Message, how mode) *Result {
	f, header := s.fork, s.fork.chain.Header
	db, err := state.NewWithReader(types.EmptyRootHash, emptyDatabase(), r)
	if err != nil {
		f.Fail(err)
		return s.invalid(err)
	}
	block := vm.BlockContext{
		CanTransfer: core.CanTransfer, Transfer: core.Transfer, GetHash: r.blockHash,
		Coinbase: header.Coinbase, GasLimit: uint64(header.GasLimit), Difficulty: header.Difficulty.ToInt(),
		BlockNumber: new(big.Int).SetUint64(s.Block), Time: s.Time,
		BaseFee: f.BaseFee(), BlobBaseFee: f.rules.blobBaseFee, Random: f.rules.random,
	}
	result, config := &Result{}, vm.Config{NoBaseFee: how == modeCall}
	if how == modeSend {
		result.Trace = &Trace{}
		config.Tracer = result.Trace.hooks()
	}
	evm := vm.NewEVM(block, db, f.rules.config, config)
	defer evm.Release()
	evm.SetJumpDestCache(jumpDests())
	if f.rules.precompiles != nil {
		evm.SetPrecompiles(f.rules.precompiles)
	}

	outcome, err := core.ApplyMessage(evm, message, core.NewGasPool(message.GasLimit))
	if err != nil {
		return s.invalid(err)
	}
	// go-ethereum keeps a state error to itself and carries on with a zero.
	if err := db.Error(); err != nil {
		f.Fail(err)
	}
	result.Err, result.GasUsed, result.Logs = outcome.Err, outcome.UsedGas, db.Logs()
	result.Output = bytes.Clone(outcome.ReturnData[:min(len(outcome.ReturnData), maxOutput)])
	if how == modeCall {
		result.Read = r.seen
	} else if len(r.missing) == 0 {
		db.Finalise(f.rules.params)
		result.After = s.derive(r.changes(db))
	}
	if result.Trace != nil {
		result.Trace.finish(r, message, outcome)
	}
	return result
}

// View calls to with data and returns the 32-byte words of its output, or nil if it failed.
func (s *State) View(from, to common.Address, data []byte) []common.Hash {
	return s.Call(Message{From: from, To: &to, Data: data}).Words()
}

// Words returns a successful output as 32-byte words.
func (r *Result) Words() []common.Hash {
	if r.Err != nil {
		return nil
	}
	words := make([]common.Hash, len(r.Output)/common.HashLength)
	for i := range words {
		copy(words[i][:], r.Output[i*common.HashLength:])
	}
	return words
}

// Reverted reports whether err is the REVERT opcode, not a fault such as running out of gas.
func Reverted(err error) bool { return errors.Is(err, vm.ErrExecutionReverted) }
