about = 修改回复、推理、提示词、工具结果或摘要
text = 新文本
text_file = 从 FILE 读取新文本，- 表示标准输入
replace = 把块中所有的 OLD 替换为 NEW
all = 与 --replace 连用：在模型可见的所有块中替换，可用 --kind 限定类型
expect = 块的文本必须恰好是 TEXT，否则失败
after-help =
    在终端中省略 SESSION 或 BLOCK 时可从列表中选择；省略新文本时会打开 $VISUAL 或 $EDITOR。

    示例:
      forge patch last last --replace '等于 5' '等于 4'
      forge patch last --replace 张三 李四 --all
      forge patch e2f87a60 42.1 --text-file reply.md --expect '原来的文本'
      forge patch last --match '错误的路径' --text '文件在 src/ 目录下。'
      forge patch last last:reasoning
