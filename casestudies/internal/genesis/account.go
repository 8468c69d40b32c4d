package genesis

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/holiman/uint256"
)

// Account sends transactions. A contract's address follows from its deployer and their order,
// so each protocol has a deployer of its own, and a change to one moves no other.
type Account struct {
	common.Address
	chain *Chain
	value uint256.Int
}

// Paying returns the account with wei attached to each call. The ether is created for it.
func (a Account) Paying(wei *big.Int) Account {
	a.value = *uint256.MustFromBig(wei)
	return a
}

// Deploy runs an artifact's constructor.
func (a Account) Deploy(artifact Artifact, args ...any) Contract {
	contract := artifact.At(common.Address{})
	input := slices.Concat(common.FromHex(artifact.Bytecode), pack(contract.abi.Constructor.Inputs, args))
	a.transact("deploying "+artifact.path, nil, func(gas vm.GasBudget) (output []byte, err error) {
		output, contract.Address, _, err = a.chain.evm.Create(a.Address, input, gas, &a.value)
		return output, err
	})
	return contract
}

// Call calls the function with that name and that many arguments, and returns its results.
func (a Account) Call(contract Contract, name string, args ...any) []any {
	method := contract.method(name, len(args))
	output := a.transact("calling "+method.Sig, &contract.Address, func(gas vm.GasBudget) ([]byte, error) {
		output, _, err := a.chain.evm.Call(a.Address, contract.Address, contract.Calldata(name, args...), gas, &a.value)
		return output, err
	})
	if len(output) == 0 {
		return nil
	}
	return must(method.Outputs.Unpack(output))
}

func (a Account) transact(doing string, to *common.Address, execute func(vm.GasBudget) ([]byte, error)) []byte {
	evm, state := a.chain.evm, a.chain.state
	rules := evm.ChainConfig().Rules(evm.Context.BlockNumber, true, evm.Context.Time)
	state.AddBalance(a.Address, &a.value, tracing.BalanceChangeUnspecified)
	state.Prepare(rules, a.Address, common.Address{}, to, vm.ActivePrecompiles(rules), nil)
	evm.SetTxContext(vm.TxContext{Origin: a.Address, GasPrice: new(uint256.Int)})
	output, err := execute(vm.NewGasBudget(gasLimit, 0))
	if err != nil {
		reason, _ := abi.UnpackRevert(output)
		panic(fmt.Sprintf("%s: %v %q (%#x)", doing, err, reason, output))
	}
	state.Finalise(rules)
	return output
}
