package audit_test

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"assay/engine/audit"
	"assay/engine/audit/config"
	"assay/engine/enginetest"
	"assay/engine/internal/fork"
	"assay/engine/internal/transcript"
)

// work is some executions as a tree of states, so that Anvil does each distinct one only once.
type work struct {
	root     *fork.State
	children map[*fork.State][]*fork.State
	reads    map[*fork.State][][]any
	sends    map[*fork.State]send
}

type send struct {
	raw hexutil.Bytes
	*fork.Result
}

// workOf returns an audit's work case by case, and as one tree in which the cases share what they have in common.
func workOf(b *testing.B, cfg config.Config, options audit.Options) (cases []*work, shared *work) {
	groups, err := audit.Executions(b.Context(), cfg, options)
	if err != nil {
		b.Fatal(err)
	}
	all, sends := slices.Concat(groups...), map[*fork.State]send{}
	for _, e := range all {
		if _, done := sends[e.Result.After]; e.Result.After != nil && !done {
			// Anvil's time does not include the signing.
			tx := transcript.Unsigned(e.From, e.Message)
			tx, err := types.SignTx(tx, types.NewLondonSigner(tx.ChainId()), keys[e.Message.From.Hex()])
			if err != nil {
				b.Fatal(err)
			}
			raw, _ := tx.MarshalBinary()
			sends[e.Result.After] = send{raw, e.Result}
		}
	}
	for _, group := range groups {
		cases = append(cases, tree(group, sends))
	}
	return cases, tree(all, sends)
}

func tree(executions []fork.Execution, sends map[*fork.State]send) *work {
	w := &work{children: map[*fork.State][]*fork.State{}, reads: map[*fork.State][][]any{}, sends: sends}
	seen := map[*fork.Result]bool{}
	for _, e := range executions {
		if m := e.Message; e.Result.After == nil && !seen[e.Result] {
			w.reads[e.From] = append(w.reads[e.From], []any{"eth_call", map[string]any{"from": m.From, "to": m.To, "data": hexutil.Bytes(m.Data)}, "latest"})
		}
		seen[e.Result] = true
		s := cmp.Or(e.Result.After, e.From)
		for ; s.Parent != nil && !slices.Contains(w.children[s.Parent], s); s = s.Parent {
			w.children[s.Parent] = append(w.children[s.Parent], s)
		}
		if s.Parent == nil {
			w.root = s
		}
	}
	return w
}

// play takes Anvil through s and all that follows it. A simulation is sent and undone, since balances are read after it.
func (w *work) play(node anvil, s *fork.State) {
	if key := s.Wrote; key != nil && key.Kind == fork.KindAccount {
		node.call("anvil_setBalance", key.Address, s.Written())
	} else if key != nil {
		node.call("anvil_setStorageAt", key.Address, key.Word, s.Written())
	} else if tx, ok := w.sends[s]; ok {
		node.batch([]any{"evm_setNextBlockTimestamp", s.Time}, []any{"anvil_setNextBlockBaseFeePerGas", (*hexutil.Big)(s.Fork().BaseFee())})
		receipt := node.send(tx.raw)
		if receipt.GasUsed != tx.GasUsed {
			node.Fatalf("Anvil used %d gas and Assay %d, so the work is not the same", receipt.GasUsed, tx.GasUsed)
		}
		if tx.Trace != nil {
			node.call("debug_traceTransaction", receipt.TxHash, map[string]string{"tracer": "callTracer"})
		}
	}
	node.batch(w.reads[s]...)
	for i, child := range w.children[s] {
		if i < len(w.children[s])-1 {
			node.undo(func() { w.play(node, child) })
		} else {
			w.play(node, child)
		}
	}
}

func playAll(node anvil, works ...*work) {
	for _, w := range works {
		node.undo(func() { w.play(node, w.root) })
	}
}

func median(runs int, do func()) time.Duration {
	times := make([]time.Duration, runs)
	for i := range times {
		start := time.Now()
		do()
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[runs/2]
}

func compare(b *testing.B, name string, ours, anvils time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1000, "assay-ms")
	b.ReportMetric(anvils.Seconds()*1000, name+"-ms")
	b.ReportMetric(float64(anvils)/float64(ours), name+"-ratio")
}

func audited(b *testing.B, cfg config.Config, options audit.Options) {
	if _, err := audit.Run(b.Context(), cfg, options); err != nil {
		b.Fatal(err)
	}
}

// Assay's time is the whole audit, with its decoding, report and hashes. Anvil's is the executions alone.
func BenchmarkWarm(b *testing.B) {
	options := onSandbox(b)
	for _, name := range studies {
		b.Run(name, func(b *testing.B) {
			cfg, node := study(b, name), sandboxAnvil(b)
			cases, shared := workOf(b, cfg, options)
			ours := median(51, func() { audited(b, cfg, options) })
			fastest := func(works ...*work) time.Duration {
				var times []time.Duration
				for _, node.automine = range []bool{false, true} {
					node.call("evm_setAutomine", node.automine)
					times = append(times, median(3, func() { playAll(node, works...) }))
				}
				return slices.Min(times)
			}
			compare(b, "anvil", ours, fastest(cases...))
			compare(b, "anvil-sharing", ours, fastest(shared))
		})
	}
}

func BenchmarkCold(b *testing.B) {
	cfg, options := mainnetExample(b), onMainnet(b, "--latency-ms", "50")
	_, shared := workOf(b, cfg, options)
	ours := median(5, func() { audited(b, cfg, options) })
	// Each Anvil is started beforehand, so its own first reads are not counted.
	var nodes []anvil
	for range 3 {
		nodes = append(nodes, dial(b, enginetest.Anvil(b, "--fork-url", options.Endpoints[config.Ethereum], "--fork-block-number", recordedBlock,
			"--no-storage-caching", "--no-rate-limit", "--no-mining", "--accounts", "0")))
	}
	compare(b, "anvil-sharing", ours, median(len(nodes), func() {
		playAll(nodes[0], shared)
		nodes = nodes[1:]
	}))
}

// The copies differ in their amounts, so that they share no work.
func BenchmarkTenTimesTheFlows(b *testing.B) {
	options, few := onSandbox(b), study(b, "uniswap-v3")
	many := few
	many.Flows = nil
	for i := range 10 {
		for _, f := range few.Flows {
			f.ID, f.Amount = fmt.Sprint(f.ID, i), config.Decimal(fmt.Sprintf("%s.00%d", f.Amount, i))
			many.Flows = append(many.Flows, f)
		}
	}
	cost := func(cfg config.Config) (seconds, bytes float64) {
		const runs = 11
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		took := median(runs, func() { audited(b, cfg, options) })
		runtime.ReadMemStats(&after)
		return took.Seconds(), float64(after.TotalAlloc-before.TotalAlloc) / runs
	}
	fewSeconds, fewBytes := cost(few)
	manySeconds, manyBytes := cost(many)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(manySeconds/fewSeconds, "times-the-time")
	b.ReportMetric(manyBytes/fewBytes, "times-the-memory")
}

func BenchmarkAudit(b *testing.B) {
	options := onSandbox(b)
	for _, name := range studies {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for cfg := study(b, name); b.Loop(); {
				audited(b, cfg, options)
			}
		})
	}
}
