pragma solidity 0.8.30;

// Stand-ins for exchanges whose bytecode is not on npm. The interfaces are the real ones; the pricing is ours.

import {IERC20, Transfers} from "../tokens/IERC20.sol";

using Transfers for IERC20;

interface IWETH {
    function deposit() external payable;
    function withdraw(uint256 amount) external;
}

/// Constant product, with the contract's own balances as reserves.
abstract contract Exchange {
    event Traded(address indexed trader, uint256 amountIn, uint256 amountOut);

    function _quote(address tokenIn, address tokenOut, uint256 amountIn, uint256 feeBps) internal view returns (uint256) {
        uint256 net = amountIn * (10_000 - feeBps);
        return net * IERC20(tokenOut).balanceOf(address(this)) / (IERC20(tokenIn).balanceOf(address(this)) * 10_000 + net);
    }

    function _settle(address tokenIn, address tokenOut, uint256 amountIn, uint256 amountOut, uint256 minimum, address to) internal {
        require(amountOut >= minimum, "Too little received");
        if (msg.value > 0) IWETH(tokenIn).deposit{value: msg.value}();
        else IERC20(tokenIn).pull(amountIn);
        IERC20(tokenOut).push(to, amountOut);
        emit Traded(msg.sender, amountIn, amountOut);
    }

    modifier until(uint256 deadline) {
        require(block.timestamp <= deadline, "Transaction too old");
        _;
    }
}

/// Algebra's router has one pool for a pair, so no fee tier.
contract AlgebraRouter is Exchange {
    struct ExactInputSingleParams {
        address tokenIn;
        address tokenOut;
        address recipient;
        uint256 deadline;
        uint256 amountIn;
        uint256 amountOutMinimum;
        uint160 limitSqrtPrice;
    }

    function exactInputSingle(ExactInputSingleParams calldata params) external payable until(params.deadline) returns (uint256 amountOut) {
        require(params.limitSqrtPrice == 0, "SPL");
        amountOut = _quote(params.tokenIn, params.tokenOut, params.amountIn, 30);
        _settle(params.tokenIn, params.tokenOut, params.amountIn, amountOut, params.amountOutMinimum, params.recipient);
    }
}

/// Aerodrome's router. A pair has a stable and a volatile pool, which here differ only in their fee.
contract AerodromeRouter is Exchange {
    struct Route {
        address from;
        address to;
        bool stable;
        address factory;
    }

    address public immutable defaultFactory = address(this);
    address public immutable weth;
    uint256 private immutable stableFeeBps;

    constructor(address wrapped, uint256 stableFee) {
        (weth, stableFeeBps) = (wrapped, stableFee);
    }

    receive() external payable {}

    function getAmountsOut(uint256 amountIn, Route[] calldata routes) public view returns (uint256[] memory amounts) {
        require(routes.length == 1 && (routes[0].factory == defaultFactory || routes[0].factory == address(0)), "No such pool");
        amounts = new uint256[](2);
        (amounts[0], amounts[1]) = (amountIn, _quote(routes[0].from, routes[0].to, amountIn, routes[0].stable ? stableFeeBps : 30));
    }

    function swapExactTokensForTokens(uint256 amountIn, uint256 amountOutMin, Route[] calldata routes, address to, uint256 deadline)
        external
        until(deadline)
        returns (uint256[] memory amounts)
    {
        return _swap(amountIn, amountOutMin, routes, to);
    }

    function swapExactETHForTokens(uint256 amountOutMin, Route[] calldata routes, address to, uint256 deadline)
        external
        payable
        until(deadline)
        returns (uint256[] memory amounts)
    {
        require(routes[0].from == weth, "The path must start with WETH");
        return _swap(msg.value, amountOutMin, routes, to);
    }

    function swapExactTokensForETH(uint256 amountIn, uint256 amountOutMin, Route[] calldata routes, address to, uint256 deadline)
        external
        until(deadline)
        returns (uint256[] memory amounts)
    {
        require(routes[0].to == weth, "The path must end with WETH");
        amounts = _swap(amountIn, amountOutMin, routes, address(this));
        IWETH(weth).withdraw(amounts[1]);
        payable(to).transfer(amounts[1]);
    }

    function _swap(uint256 amountIn, uint256 minimum, Route[] calldata routes, address to) private returns (uint256[] memory amounts) {
        amounts = getAmountsOut(amountIn, routes);
        _settle(routes[0].from, routes[0].to, amountIn, amounts[1], minimum, to);
    }
}

/// The first Solidly router, whose routes name no factory.
contract SolidlyRouter is Exchange {
    struct Route {
        address from;
        address to;
        bool stable;
    }

    function getAmountsOut(uint256 amountIn, Route[] calldata routes) public view returns (uint256[] memory amounts) {
        require(routes.length == 1 && !routes[0].stable, "No such pool");
        amounts = new uint256[](2);
        (amounts[0], amounts[1]) = (amountIn, _quote(routes[0].from, routes[0].to, amountIn, 30));
    }

    function swapExactTokensForTokens(uint256 amountIn, uint256 amountOutMin, Route[] calldata routes, address to, uint256 deadline)
        external
        until(deadline)
        returns (uint256[] memory amounts)
    {
        amounts = getAmountsOut(amountIn, routes);
        _settle(routes[0].from, routes[0].to, amountIn, amounts[1], amountOutMin, to);
    }
}

abstract contract Curve is Exchange {
    address[] private list;

    constructor(address[] memory tokens) {
        list = tokens;
    }

    /// Like Vyper, it reverts with no reason past the last coin.
    function coins(uint256 arg0) public view returns (address) {
        require(arg0 < list.length);
        return list[arg0];
    }

    function get_dy(int128 i, int128 j, uint256 dx) public view returns (uint256) {
        return _quote(coins(uint128(i)), coins(uint128(j)), dx, 30);
    }

    function _exchange(int128 i, int128 j, uint256 dx, uint256 minimum, address to) internal returns (uint256 dy) {
        dy = get_dy(i, j, dx);
        _settle(coins(uint128(i)), coins(uint128(j)), dx, dy, minimum, to);
    }
}

/// Curve's 3pool returns nothing from an exchange.
contract Curve3Pool is Curve {
    constructor(address[] memory tokens) Curve(tokens) {}

    function exchange(int128 i, int128 j, uint256 dx, uint256 min_dy) external {
        _exchange(i, j, dx, min_dy, msg.sender);
    }
}

/// Curve's StableSwap-NG, in which a default argument makes an overload.
contract CurveNGPool is Curve {
    constructor(address[] memory tokens) Curve(tokens) {}

    function exchange(int128 i, int128 j, uint256 _dx, uint256 _min_dy) external returns (uint256) {
        return _exchange(i, j, _dx, _min_dy, msg.sender);
    }

    function exchange(int128 i, int128 j, uint256 _dx, uint256 _min_dy, address _receiver) external returns (uint256) {
        return _exchange(i, j, _dx, _min_dy, _receiver);
    }
}
