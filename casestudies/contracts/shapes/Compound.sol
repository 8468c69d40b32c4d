pragma solidity 0.8.30;

// Stand-ins for Compound, with its real interfaces and no interest. Prices are fixed, and 80% of collateral can be borrowed.

import {IERC20, Transfers} from "../tokens/IERC20.sol";

using Transfers for IERC20;

/// Compound v3. Withdrawing more of the base token than one holds is a loan, and supplying it repays.
contract Comet {
    struct AssetInfo {
        uint8 offset;
        address asset;
        address priceFeed;
        uint64 scale;
        uint64 borrowCollateralFactor;
        uint64 liquidateCollateralFactor;
        uint64 liquidationFactor;
        uint128 supplyCap;
    }

    struct UserCollateral {
        uint128 balance;
        uint128 _reserved;
    }

    event Supply(address indexed from, address indexed dst, uint256 amount);
    event Withdraw(address indexed src, address indexed to, uint256 amount);

    error BadAsset();
    error BorrowTooSmall();
    error NotCollateralized();

    address public immutable baseToken;
    uint256 public constant baseBorrowMin = 100e6;
    uint8 public constant numAssets = 1;
    mapping(address => mapping(address => UserCollateral)) public userCollateral;

    address private immutable collateral;
    mapping(address account => int256) private principal;

    /// The base token is a dollar with 6 decimals, and the collateral is worth 3,000 with 18.
    constructor(address base, address pledged) {
        (baseToken, collateral) = (base, pledged);
    }

    function getAssetInfo(uint8 i) external view returns (AssetInfo memory) {
        require(i < numAssets, BadAsset());
        return AssetInfo(i, collateral, address(0), 1e18, 0.8e18, 0.85e18, 0.95e18, type(uint128).max);
    }

    function balanceOf(address account) external view returns (uint256) {
        return principal[account] > 0 ? uint256(principal[account]) : 0;
    }

    function borrowBalanceOf(address account) public view returns (uint256) {
        return principal[account] < 0 ? uint256(-principal[account]) : 0;
    }

    function supply(address asset, uint256 amount) external {
        supplyTo(msg.sender, asset, amount);
    }

    function withdraw(address asset, uint256 amount) external {
        withdrawTo(msg.sender, asset, amount);
    }

    function supplyTo(address dst, address asset, uint256 amount) public {
        require(asset == baseToken || asset == collateral, BadAsset());
        IERC20(asset).pull(amount);
        if (asset == baseToken) principal[dst] += int256(amount);
        else userCollateral[dst][asset].balance += uint128(amount);
        emit Supply(msg.sender, dst, amount);
    }

    function withdrawTo(address to, address asset, uint256 amount) public {
        if (asset == baseToken) principal[msg.sender] -= int256(amount);
        else userCollateral[msg.sender][asset].balance -= uint128(amount);
        uint256 debt = borrowBalanceOf(msg.sender);
        require(asset != baseToken || debt == 0 || debt >= baseBorrowMin, BorrowTooSmall());
        require(debt <= uint256(userCollateral[msg.sender][collateral].balance) * 2400e6 / 1e18, NotCollateralized());
        IERC20(asset).push(to, amount);
        emit Withdraw(msg.sender, to, amount);
    }
}

/// Compound v2's risk manager. A supply backs a loan only in a market that its owner has entered.
contract Comptroller {
    event MarketEntered(address cToken, address account);

    mapping(address account => mapping(CToken => bool)) public checkMembership;
    CToken[] private markets;

    function list() external {
        markets.push(CToken(msg.sender));
    }

    function getAllMarkets() external view returns (CToken[] memory) {
        return markets;
    }

    function enterMarkets(address[] calldata cTokens) external returns (uint256[] memory) {
        for (uint256 i; i < cTokens.length; i++) {
            checkMembership[msg.sender][CToken(cTokens[i])] = true;
            emit MarketEntered(cTokens[i], msg.sender);
        }
        return new uint256[](cTokens.length);
    }

    /// Reports whether the account's collateral covers its debts and that many more dollars.
    function covers(address account, uint256 more) external view returns (bool) {
        uint256 limit;
        for (uint256 i; i < markets.length; i++) {
            if (checkMembership[account][markets[i]]) limit += markets[i].worth(markets[i].balanceOfUnderlying(account)) * 8 / 10;
            more += markets[i].worth(markets[i].borrowBalanceStored(account));
        }
        return more <= limit;
    }
}

/// A Compound v2 market. Most failures do not revert: they log and return a code.
contract CToken {
    event Mint(address minter, uint256 mintAmount, uint256 mintTokens);
    event Redeem(address redeemer, uint256 redeemAmount, uint256 redeemTokens);
    event Borrow(address borrower, uint256 borrowAmount, uint256 accountBorrows, uint256 totalBorrows);
    event RepayBorrow(address payer, address borrower, uint256 repayAmount, uint256 accountBorrows, uint256 totalBorrows);
    event Failure(uint256 error, uint256 info, uint256 detail);

    uint256 private constant COMPTROLLER_REJECTION = 3;
    uint256 private constant MATH_ERROR = 9;
    uint256 private constant TOKEN_INSUFFICIENT = 13;

    bool public constant isCToken = true;
    uint256 public constant exchangeRateStored = 0.02e18;
    IERC20 public immutable underlying;
    Comptroller public immutable comptroller;
    uint256 public totalBorrows;
    mapping(address owner => uint256) public balanceOf;
    mapping(address account => uint256) public borrowBalanceStored;
    uint256 private immutable dollars;

    constructor(IERC20 token, Comptroller manager, uint256 price) {
        (underlying, comptroller, dollars) = (token, manager, price);
        manager.list();
    }

    function worth(uint256 amount) public view returns (uint256) {
        return amount * dollars * 1e18 / 10 ** underlying.decimals();
    }

    function balanceOfUnderlying(address owner) external view returns (uint256) {
        return balanceOf[owner] * exchangeRateStored / 1e18;
    }

    function borrowBalanceCurrent(address account) external view returns (uint256) {
        return borrowBalanceStored[account];
    }

    function mint(uint256 mintAmount) external returns (uint256) {
        if (!_canPay(mintAmount)) return _fail(TOKEN_INSUFFICIENT);
        underlying.pull(mintAmount);
        balanceOf[msg.sender] += _tokens(mintAmount);
        emit Mint(msg.sender, mintAmount, _tokens(mintAmount));
        return 0;
    }

    function redeem(uint256 redeemTokens) external returns (uint256) {
        return redeemUnderlying(redeemTokens * exchangeRateStored / 1e18);
    }

    function redeemUnderlying(uint256 redeemAmount) public returns (uint256) {
        if (_tokens(redeemAmount) > balanceOf[msg.sender]) return _fail(MATH_ERROR);
        balanceOf[msg.sender] -= _tokens(redeemAmount);
        underlying.push(msg.sender, redeemAmount);
        emit Redeem(msg.sender, redeemAmount, _tokens(redeemAmount));
        return 0;
    }

    function borrow(uint256 borrowAmount) external returns (uint256) {
        if (!comptroller.covers(msg.sender, worth(borrowAmount))) return _fail(COMPTROLLER_REJECTION);
        underlying.push(msg.sender, borrowAmount);
        emit Borrow(msg.sender, borrowAmount, borrowBalanceStored[msg.sender] += borrowAmount, totalBorrows += borrowAmount);
        return 0;
    }

    function repayBorrow(uint256 repayAmount) external returns (uint256) {
        if (!_canPay(repayAmount)) return _fail(TOKEN_INSUFFICIENT);
        if (repayAmount > borrowBalanceStored[msg.sender]) return _fail(MATH_ERROR);
        underlying.pull(repayAmount);
        emit RepayBorrow(msg.sender, msg.sender, repayAmount, borrowBalanceStored[msg.sender] -= repayAmount, totalBorrows -= repayAmount);
        return 0;
    }

    function _tokens(uint256 amount) private pure returns (uint256) {
        return amount * 1e18 / exchangeRateStored;
    }

    function _canPay(uint256 amount) private view returns (bool) {
        return underlying.balanceOf(msg.sender) >= amount && underlying.allowance(msg.sender, address(this)) >= amount;
    }

    function _fail(uint256 code) private returns (uint256) {
        emit Failure(code, 0, 0);
        return code;
    }
}
