// Takes the entry points of a package from Pulumi's generator and of ours. Prints what the first
// offers and the second lacks, or has with a type that a program could not use in the same way.

const ts = require("typescript");

const entries = process.argv.slice(2);
const program = ts.createProgram(entries, { strict: true, skipLibCheck: true, lib: ["lib.es2020.d.ts"] });
const checker = program.getTypeChecker();
const { Alias, Class, Interface, Module, Optional, Value } = ts.SymbolFlags;
const resolve = (symbol) => (symbol.flags & Alias ? checker.getAliasedSymbol(symbol) : symbol);
const differences = [];
let compared = 0;

function pairs(path, theirs, ours, compare) {
    for (const symbol of theirs.filter(({ name }) => name !== "prototype")) {
        const match = ours.find(({ name }) => name === symbol.name);
        compared += 1;
        if (match) {
            compare([...path, symbol.name], resolve(symbol), resolve(match));
        } else {
            differences.push(`${[...path, symbol.name].join(".")} is missing`);
        }
    }
}

function expectAssignable(path, from, to) {
    if (!checker.isTypeAssignableTo(from, to)) {
        differences.push(`${path.join(".")}: ${checker.typeToString(from)} is not ${checker.typeToString(to)}`);
    }
}

function compareMembers(path, theirs, ours, isInput) {
    pairs(path, theirs.getProperties(), ours.getProperties(), (inner, their, our) => {
        const [from, to] = (isInput ? [their, our] : [our, their]).map((it) => checker.getTypeOfSymbol(it));
        expectAssignable(inner, from, to);
        if ((their.flags & Optional) !== (our.flags & Optional)) {
            differences.push(`${inner.join(".")} is optional in one only`);
        }
    });
}

function compareExports(path, theirs, ours) {
    pairs(path, checker.getExportsOfModule(theirs), checker.getExportsOfModule(ours), (inner, their, our) => {
        if (their.flags & Module) {
            return compareExports(inner, their, our);
        }
        // Pulumi's SDK exports a class as a constant and a type alias, so its flags do not tell.
        const isClass = our.flags & Class;
        if (isClass || their.flags & Interface) {
            const isInput = inner.includes("input") || /(Args|State)$/.test(their.name);
            compareMembers(inner, ...[their, our].map((it) => checker.getDeclaredTypeOfSymbol(it)), isInput);
        }
        if (their.flags & Value) {
            const [theirType, ourType] = [their, our].map((it) => checker.getTypeOfSymbol(it));
            compareMembers(inner, theirType, ourType, false);
            const signatures = (type) => [...type.getCallSignatures(), ...type.getConstructSignatures()];
            const shape = (it) => `${it.minArgumentCount} to ${it.parameters.length} arguments`;
            for (const wanted of signatures(theirType).map(shape)) {
                if (!signatures(ourType).map(shape).includes(wanted)) {
                    differences.push(`${inner.join(".")} does not take ${wanted}`);
                }
            }
            if (!isClass) {
                expectAssignable(inner, ourType, theirType);
            }
        }
    });
}

compareExports([], ...entries.map((entry) => checker.getSymbolAtLocation(program.getSourceFile(entry))));
console.log(JSON.stringify({ compared, differences }));
