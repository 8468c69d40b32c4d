pragma solidity 0.8.30;

// The few parts of the sandbox chain that no maker publishes.

import {IERC20} from "../tokens/IERC20.sol";

interface IUniswapV3Pool {
    function token0() external view returns (IERC20);
    function token1() external view returns (IERC20);
    function tickSpacing() external view returns (int24);
    function mint(address owner, int24 lower, int24 upper, uint128 liquidity, bytes calldata data) external;
}

/// Holds one full-range position in each Uniswap v3 pool, paid from its own balance.
contract LiquidityProvider {
    int24 private constant LAST_TICK = 887272;

    function provide(IUniswapV3Pool pool, uint128 liquidity) external {
        int24 edge = LAST_TICK - LAST_TICK % pool.tickSpacing();
        pool.mint(address(this), -edge, edge, liquidity, "");
    }

    function uniswapV3MintCallback(uint256 owed0, uint256 owed1, bytes calldata) external {
        IUniswapV3Pool(msg.sender).token0().transfer(msg.sender, owed0);
        IUniswapV3Pool(msg.sender).token1().transfer(msg.sender, owed1);
    }
}

/// A Morpho Blue oracle whose price never moves.
contract FixedOracle {
    uint256 public immutable price;

    constructor(uint256 scaledPrice) {
        price = scaledPrice;
    }
}

/// A Morpho Blue rate model: 10% a year times the market's utilisation.
contract LinearRateModel {
    struct MarketParams {
        address loanToken;
        address collateralToken;
        address oracle;
        address irm;
        uint256 lltv;
    }

    struct Market {
        uint128 totalSupplyAssets;
        uint128 totalSupplyShares;
        uint128 totalBorrowAssets;
        uint128 totalBorrowShares;
        uint128 lastUpdate;
        uint128 fee;
    }

    function borrowRate(MarketParams calldata params, Market calldata market) external pure returns (uint256) {
        return borrowRateView(params, market);
    }

    function borrowRateView(MarketParams calldata, Market calldata market) public pure returns (uint256) {
        if (market.totalSupplyAssets == 0) return 0;
        return 0.1e18 * uint256(market.totalBorrowAssets) / market.totalSupplyAssets / 365 days;
    }
}
