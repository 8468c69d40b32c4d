package main

import (
	"math/big"
	"path"

	"github.com/ethereum/go-ethereum/common"

	"assay/casestudies/internal/genesis"
)

const variableRate = 2

func aave(source string) genesis.Artifact { return hardhat("aave-v3/artifacts", source) }

func aaveProxy(address any) genesis.Contract {
	return aave("protocol/libraries/aave-upgradeability/InitializableImmutableAdminUpgradeabilityProxy").At(address.(common.Address))
}

func deployAave(chain *genesis.Chain, coins tokens) {
	admin, libraries := chain.Account("aave"), map[string]genesis.Contract{}
	// Listing a part gives its calls a name in traces.
	deploy := func(source string, args ...any) genesis.Contract {
		return chain.List(path.Base(source), admin.Deploy(aave(source).Link(libraries), args...))
	}
	provider := deploy("protocol/configuration/PoolAddressesProvider", "Sandbox", admin)
	admin.Call(provider, "setACLAdmin", admin)
	roles := admin.Deploy(aave("protocol/configuration/ACLManager"), provider)
	admin.Call(provider, "setACLManager", roles)
	admin.Call(roles, "addPoolAdmin", admin)

	for _, name := range []string{"Borrow", "Bridge", "EMode", "FlashLoan", "Liquidation", "Pool", "Supply", "Configurator"} {
		libraries[name+"Logic"] = deploy("protocol/libraries/logic/" + name + "Logic")
	}
	pool := deploy("protocol/pool/L2Pool", provider)
	admin.Call(provider, "setPoolImpl", pool)
	pool = pool.At(chain.List("Aave Pool", aaveProxy(admin.Call(provider, "getPool")[0])).Address)
	configurator := admin.Deploy(aave("protocol/pool/PoolConfigurator").Link(libraries))
	admin.Call(provider, "setPoolConfiguratorImpl", configurator)
	configurator = configurator.At(admin.Call(provider, "getPoolConfigurator")[0].(common.Address))

	feed := func(price int64) genesis.Contract {
		return deploy("mocks/oracle/CLAggregators/MockAggregator", genesis.Units(price, 8))
	}
	admin.Call(provider, "setPriceOracle", deploy("misc/AaveOracle",
		provider, []any{coins.usdc, coins.weth}, []any{feed(1), feed(etherPrice)}, nobody, nobody, genesis.Units(1, 8)))

	percent := func(n int64) *big.Int { return genesis.Units(n, 25) }
	// The variable rate climbs to 5% at 90% utilisation, then by 60% more. Stable borrowing stays off.
	rates := deploy("protocol/pool/DefaultReserveInterestRateStrategy", provider, percent(90), 0, percent(5), percent(60), 0, 0, 0, 0, percent(20))
	aToken := deploy("protocol/tokenization/AToken", pool)
	stableDebt := deploy("protocol/tokenization/StableDebtToken", pool)
	variableDebt := deploy("protocol/tokenization/VariableDebtToken", pool)
	for _, asset := range []genesis.Contract{coins.usdc, coins.weth} {
		symbol, decimals := admin.Call(asset, "symbol")[0].(string), admin.Call(asset, "decimals")[0]
		admin.Call(configurator, "initReserves", []any{[]any{
			aToken, stableDebt, variableDebt, decimals, rates, asset, chain.Account("aave treasury"), nobody,
			"Aave " + symbol, "a" + symbol, "Aave Variable Debt " + symbol, "variableDebt" + symbol, "Aave Stable Debt " + symbol, "stableDebt" + symbol, "",
		}})
		// In basis points: loan to value, liquidation threshold, and liquidation bonus.
		admin.Call(configurator, "configureReserveAsCollateral", asset, 8000, 8300, 10500)
		admin.Call(configurator, "setReserveBorrowing", asset, true)
	}

	lender := coins.lender(chain.Account("aave lender"), pool)
	lender.Call(pool, "supply", coins.usdc, lentUSDC, lender, 0)
	lender.Call(pool, "supply", coins.weth, lentWETH, lender, 0)
	lender.Call(pool, "borrow", coins.usdc, borrowedUSDC, variableRate, 0, lender)
}
