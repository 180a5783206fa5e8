about = 在编辑器中把整段对话当作一份文档来编辑
turns = 只包含这些轮次：3、3..5、3..、..5，或用 .. 表示全部 [默认值：最近 50 轮，内容较多时会更少]
print = 输出文档，不打开编辑器
file = 不经编辑器，直接应用 FILE 中编辑好的文档，- 表示标准输入
after-help =
    对话会在 $VISUAL 或 $EDITOR 中打开，每个块的文本位于一行标记之下。可以修改任意文本；连同标记一起删除文本，即可删除该块。所有改动一次写入，一次 `undo` 即可撤销。

    示例:
      forge edit last
      forge edit e2f87a60 --turns 3..5
      forge edit last --print > chat.md
      forge edit last --file chat.md
