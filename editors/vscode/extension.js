const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = vscode.workspace.getConfiguration("netspec").get("path");
  const documentSelector = [
    { language: "netspec", scheme: "file" },
    { language: "netspec", scheme: "untitled" },
    { language: "yaml", scheme: "file" },
  ];
  client = new LanguageClient("netspec", "netspec", { command, args: ["lsp"] }, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
