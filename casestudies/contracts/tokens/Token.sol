pragma solidity 0.8.30;

/// An ERC-20 that anyone can mint, with its storage left open. Like WETH9, it lets tokens go to address zero.
abstract contract Ledger {
    event Transfer(address indexed from, address indexed to, uint256 amount);
    event Approval(address indexed holder, address indexed spender, uint256 amount);

    error ERC20InsufficientBalance(address sender, uint256 balance, uint256 needed);
    error ERC20InsufficientAllowance(address spender, uint256 allowance, uint256 needed);

    string public symbol;
    uint8 public immutable decimals;
    mapping(address holder => mapping(address spender => uint256)) public allowance;

    constructor(string memory ticker, uint8 places) {
        (symbol, decimals) = (ticker, places);
    }

    function balanceOf(address holder) public view virtual returns (uint256);

    function _store(address holder, uint256 balance) internal virtual;

    function mint(address to, uint256 amount) external {
        _store(to, balanceOf(to) + amount);
        emit Transfer(address(0), to, amount);
    }

    function approve(address spender, uint256 amount) public virtual returns (bool) {
        allowance[msg.sender][spender] = amount;
        emit Approval(msg.sender, spender, amount);
        return _answer();
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        _move(msg.sender, to, amount);
        return _answer();
    }

    function transferFrom(address from, address to, uint256 amount) external returns (bool) {
        uint256 allowed = allowance[from][msg.sender];
        require(allowed >= amount, ERC20InsufficientAllowance(msg.sender, allowed, amount));
        if (allowed != type(uint256).max) allowance[from][msg.sender] = allowed - amount;
        _move(from, to, amount);
        return _answer();
    }

    function _move(address from, address to, uint256 amount) internal virtual {
        uint256 held = balanceOf(from);
        require(held >= amount, ERC20InsufficientBalance(from, held, amount));
        _store(from, held - amount);
        _store(to, balanceOf(to) + amount);
        emit Transfer(from, to, amount);
    }

    function _answer() internal pure virtual returns (bool) {
        return true;
    }
}

/// Solidity's usual layout.
contract Token is Ledger {
    mapping(address holder => uint256) private balances;

    constructor(string memory ticker, uint8 places) Ledger(ticker, places) {}

    function balanceOf(address holder) public view virtual override returns (uint256) {
        return balances[holder];
    }

    function _store(address holder, uint256 balance) internal virtual override {
        balances[holder] = balance;
    }
}
