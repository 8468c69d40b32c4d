// Package transcript writes what ran on a fork as the decoded transactions of a case.
package transcript

import (
	"cmp"
	"crypto/ecdsa"
	"maps"
	"math/big"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"assay/engine/audit/report"
	"assay/engine/internal/abis"
	"assay/engine/internal/battery"
	"assay/engine/internal/fork"
	"assay/engine/internal/revert"
	"assay/engine/internal/subject"
	"assay/engine/internal/token"
)

// neighbours decodes the calls to pools, oracles and receipt tokens, which a config seldom lists. It is for display alone.
var neighbours = abis.Of(
	"function swap(address recipient, bool zeroForOne, int256 amountSpecified, uint160 sqrtPriceLimitX96, bytes data) returns (int256 amount0, int256 amount1)",
	"function swap(uint256 amount0Out, uint256 amount1Out, address to, bytes data)",
	"function getReserves() returns (uint112 reserve0, uint112 reserve1, uint32 blockTimestampLast)",
	"function getAssetPrice(address asset) returns (uint256)", "function latestAnswer() returns (int256)", "function price() returns (uint256)",
	"function scaledBalanceOf(address account) returns (uint256)", "function scaledTotalSupply() returns (uint256)",
	"function deposit()", "function withdraw(uint256 amount)",
	"event Swap(address indexed sender, address indexed recipient, int256 amount0, int256 amount1, uint160 sqrtPriceX96, uint128 liquidity, int24 tick)",
	"event Swap(address indexed sender, uint256 amount0In, uint256 amount1In, uint256 amount0Out, uint256 amount1Out, address indexed to)",
	"event Sync(uint112 reserve0, uint112 reserve1)",
	"event Deposit(address indexed account, uint256 amount)", "event Withdrawal(address indexed account, uint256 amount)",
)

var keys = map[common.Address]*ecdsa.PrivateKey{subject.Agent.Address: subject.Agent.Key, subject.Mover.Address: subject.Mover.Key}

// Writer is safe for concurrent use.
type Writer struct {
	subject *subject.Subject
	// hex holds the checksummed form of every address that a frame called. Each costs a hash to make.
	hex    sync.Map
	hashes sync.Map
}

// New returns a writer that decodes with the subject's ABIs.
func New(s *subject.Subject) *Writer { return &Writer{subject: s} }

func (w *Writer) address(address common.Address) string {
	text, ok := w.hex.Load(address)
	if !ok {
		text, _ = w.hex.LoadOrStore(address, address.Hex())
	}
	return text.(string)
}

// Addresses returns every address that the transactions so far have called or logged from.
func (w *Writer) Addresses() []common.Address {
	seen := map[common.Address]bool{}
	for address := range w.hex.Range {
		seen[address.(common.Address)] = true
	}
	return slices.Collect(maps.Keys(seen))
}

// Transaction decodes a step. since is the state after the case's previous transaction.
func (w *Writer) Transaction(step battery.Step, since *fork.State) report.Transaction {
	m, result := step.Message, step.Result
	tx := report.Transaction{
		Role: step.Role, From: w.address(m.From), Nonce: step.From.Account(m.From).Nonce,
		Value: m.Value.Dec(), Calldata: hexutil.Encode(m.Data), Selector: hexutil.Encode(m.Data[:min(4, len(m.Data))]),
		Block: step.From.Block, Timestamp: step.From.Time,
		Success: result.Err == nil, GasUsed: result.GasUsed, Call: w.frame(result.Trace.Root),
	}
	if m.To != nil {
		tx.To = w.address(*m.To)
	}
	for s := step.From; s != nil && s != since; s = s.Parent {
		if key := s.Wrote; key != nil {
			write := report.Write{Address: w.address(key.Address), Value: s.Written().Hex()}
			if key.Kind == fork.KindSlot {
				write.Slot = key.Word.Hex()
			}
			tx.Funding = append(tx.Funding, write)
		}
	}
	slices.Reverse(tx.Funding)
	if key := keys[m.From]; key != nil && step.Role != report.RoleSimulation {
		tx.Hash = w.hash(step, key)
	}
	if result.Err != nil {
		tx.Revert = new(revert.Blame(result.Trace.Root, w.subject.ABI, w.subject.Parties))
	}
	for _, log := range result.Logs[:min(len(result.Logs), fork.MaxFrames)] {
		tx.Events = append(tx.Events, w.event(log))
	}
	return tx
}

// Unsigned is the EIP-1559 transaction that a step stands for.
func Unsigned(from *fork.State, m fork.Message) *types.Transaction {
	f := from.Fork()
	return types.NewTx(&types.DynamicFeeTx{
		ChainID: new(big.Int).SetUint64(f.ChainID()), Nonce: from.Account(m.From).Nonce, GasTipCap: new(big.Int), GasFeeCap: f.BaseFee(),
		Gas: f.GasLimit(), To: m.To, Value: m.Value.ToBig(), Data: m.Data,
	})
}

// hash signs each distinct transaction once. The signature is deterministic (RFC 6979).
func (w *Writer) hash(step battery.Step, key *ecdsa.PrivateKey) string {
	type identity struct {
		key     *ecdsa.PrivateKey
		content common.Hash
	}
	tx := Unsigned(step.From, step.Message)
	signer := types.NewLondonSigner(tx.ChainId())
	once, _ := w.hashes.LoadOrStore(identity{key, signer.Hash(tx)}, sync.OnceValue(func() string {
		signed, err := types.SignTx(tx, signer, key)
		if err != nil {
			step.From.Fork().Fail(err)
			return ""
		}
		return signed.Hash().Hex()
	}))
	return once.(func() string)()
}

// interfaces lists the ABIs to try for an address, its own first.
func (w *Writer) interfaces(address common.Address) []*abis.ABI {
	if c := w.subject.ContractAt(address); c != nil {
		return []*abis.ABI{c.ABI, w.subject.ABI}
	}
	return []*abis.ABI{token.ERC20, neighbours, w.subject.ABI}
}

func (w *Writer) frame(f *fork.Frame) report.Frame {
	frame := report.Frame{
		Type: f.Op.String(), From: w.address(f.From), To: w.address(f.To), GasUsed: f.GasUsed,
		Input: hexutil.Encode(f.Input), Output: hexutil.Encode(f.Output), Cut: f.Cut,
	}
	if f.Value != nil && f.Value.Sign() > 0 && f.Context() == f.To {
		frame.Value = f.Value.String()
	}
	for _, abi := range w.interfaces(f.Context()) {
		if function := abi.Find(abis.Function, f.Input); function != nil {
			frame.Function = function.Signature
			if args, ok := function.DecodeInputs(f.Input); ok {
				frame.Args = args
			}
			if returns, ok := function.DecodeOutputs(f.Output); ok && f.Err == nil {
				frame.Returns = returns
			}
			break
		}
	}
	if f.Err != nil {
		frame.Error = cmp.Or(revert.Decode(f.Output, w.subject.ABI).Text, f.Err.Error())
	}
	for _, call := range f.Calls {
		frame.Calls = append(frame.Calls, w.frame(call))
	}
	return frame
}

func (w *Writer) event(log *types.Log) report.Event {
	data := log.Data[:min(len(log.Data), fork.MaxData)]
	event := report.Event{Address: w.address(log.Address), Data: hexutil.Encode(data), Cut: len(data) < len(log.Data)}
	for _, topic := range log.Topics {
		event.Topics = append(event.Topics, topic.Hex())
	}
	for _, abi := range w.interfaces(log.Address) {
		if entry := abi.Event(log.Topics); entry != nil {
			event.Name = entry.Name
			if args, ok := entry.DecodeLog(log.Topics, data); ok {
				event.Args = args
			}
			break
		}
	}
	return event
}
