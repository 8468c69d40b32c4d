pragma solidity 0.8.30;

// One proxy of each kind that an audit resolves. Each takes its implementation, and keeps it where its standard says.

abstract contract Proxy {
    function _target() internal view virtual returns (address);

    fallback() external {
        (bool ok, bytes memory result) = _target().delegatecall(msg.data);
        assembly {
            if iszero(ok) { revert(add(result, 32), mload(result)) }
            return(add(result, 32), mload(result))
        }
    }
}

abstract contract SlotProxy is Proxy {
    bytes32 private immutable pointer;

    constructor(bytes32 slot, address value) {
        pointer = slot;
        assembly {
            sstore(slot, value)
        }
    }

    function _target() internal view virtual override returns (address value) {
        bytes32 slot = pointer;
        assembly {
            value := sload(slot)
        }
    }
}

contract Eip1967Proxy is SlotProxy {
    constructor(address logic) SlotProxy(bytes32(uint256(keccak256("eip1967.proxy.implementation")) - 1), logic) {}
}

contract ZeppelinOSProxy is SlotProxy {
    constructor(address logic) SlotProxy(keccak256("org.zeppelinos.proxy.implementation"), logic) {}
}

contract Eip1822Proxy is SlotProxy {
    constructor(address logic) SlotProxy(keccak256("PROXIABLE"), logic) {}
}

/// Follows no standard, like Compound v2's delegators.
contract CustomProxy is SlotProxy {
    constructor(address logic) SlotProxy(bytes32(uint256(18)), logic) {}
}

contract Beacon {
    address public implementation;

    constructor(address logic) {
        implementation = logic;
    }
}

contract BeaconProxy is SlotProxy {
    constructor(address logic) SlotProxy(bytes32(uint256(keccak256("eip1967.proxy.beacon")) - 1), address(new Beacon(logic))) {}

    function _target() internal view override returns (address) {
        return Beacon(super._target()).implementation();
    }
}

/// Its runtime code is the 45 bytes that EIP-1167 specifies.
contract Eip1167Proxy {
    constructor(address logic) {
        bytes memory code = abi.encodePacked(hex"363d3d373d3d3d363d73", logic, hex"5af43d82803e903d91602b57fd5bf3");
        assembly {
            return(add(code, 32), mload(code))
        }
    }
}

/// The shorter clone that ERC-7511 specifies.
contract Erc7511Proxy {
    constructor(address logic) {
        bytes memory code = abi.encodePacked(hex"365f5f375f5f365f73", logic, hex"5af43d5f5f3e5f3d91602a57fd5bf3");
        assembly {
            return(add(code, 32), mload(code))
        }
    }
}

/// An EIP-2535 diamond with one facet, which serves the given selectors and none of its other functions.
contract DiamondProxy is Proxy {
    struct Facet {
        address facetAddress;
        bytes4[] functionSelectors;
    }

    address private immutable facet;
    bytes4[] private served;

    constructor(address logic, bytes4[] memory selectors) {
        (facet, served) = (logic, selectors);
    }

    function facets() external view returns (Facet[] memory all) {
        all = new Facet[](1);
        all[0] = Facet(facet, facetFunctionSelectors(facet));
    }

    function facetAddresses() external view returns (address[] memory all) {
        all = new address[](1);
        all[0] = facet;
    }

    function facetFunctionSelectors(address which) public view returns (bytes4[] memory selectors) {
        if (which == facet) return served;
    }

    function facetAddress(bytes4 selector) public view returns (address) {
        for (uint256 i; i < served.length; i++) {
            if (served[i] == selector) return facet;
        }
        return address(0);
    }

    function _target() internal view override returns (address target) {
        target = facetAddress(msg.sig);
        require(target != address(0), "Diamond: no such function");
    }
}
