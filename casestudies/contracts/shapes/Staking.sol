pragma solidity 0.8.30;

import {IERC20, Transfers} from "../tokens/IERC20.sol";

using Transfers for IERC20;

/// A stand-in with the interface of Synthetix's StakingRewards. Each staked token earns a millionth of a reward token a second.
contract StakingRewards {
    event Staked(address indexed user, uint256 amount);
    event Withdrawn(address indexed user, uint256 amount);
    event RewardPaid(address indexed user, uint256 reward);

    IERC20 public immutable stakingToken;
    IERC20 public immutable rewardsToken;
    mapping(address account => uint256) public balanceOf;
    mapping(address => uint256) public rewards;
    mapping(address account => uint256) private since;

    constructor(IERC20 staked, IERC20 reward) {
        (stakingToken, rewardsToken) = (staked, reward);
    }

    function earned(address account) public view returns (uint256) {
        uint256 tokenSeconds = balanceOf[account] * (block.timestamp - since[account]);
        return rewards[account] + tokenSeconds * 10 ** rewardsToken.decimals() / 10 ** stakingToken.decimals() / 1e6;
    }

    modifier accrues() {
        (rewards[msg.sender], since[msg.sender]) = (earned(msg.sender), block.timestamp);
        _;
    }

    function stake(uint256 amount) external accrues {
        require(amount > 0, "Cannot stake 0");
        stakingToken.pull(amount);
        balanceOf[msg.sender] += amount;
        emit Staked(msg.sender, amount);
    }

    function withdraw(uint256 amount) external accrues {
        require(amount > 0, "Cannot withdraw 0");
        balanceOf[msg.sender] -= amount;
        stakingToken.push(msg.sender, amount);
        emit Withdrawn(msg.sender, amount);
    }

    function getReward() external accrues {
        uint256 reward = rewards[msg.sender];
        if (reward == 0) return;
        rewards[msg.sender] = 0;
        rewardsToken.push(msg.sender, reward);
        emit RewardPaid(msg.sender, reward);
    }
}

/// Fits no shape: it locks ether, which comes back a week after its owner gives notice.
contract NoticeAccount {
    event Moved(address indexed owner, uint256 locked);

    error NoticeNotServed(uint256 freeAt);

    mapping(address owner => uint256) public locked;
    mapping(address owner => uint256) public freeAt;

    function lock() external payable {
        emit Moved(msg.sender, locked[msg.sender] += msg.value);
    }

    function giveNotice() external {
        freeAt[msg.sender] = block.timestamp + 7 days;
    }

    function release(uint256 amount, address payable to) external {
        require(freeAt[msg.sender] != 0 && block.timestamp >= freeAt[msg.sender], NoticeNotServed(freeAt[msg.sender]));
        emit Moved(msg.sender, locked[msg.sender] -= amount);
        to.transfer(amount);
    }
}
