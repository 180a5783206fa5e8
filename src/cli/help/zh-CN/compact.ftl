about = 缩短模型看到的内容，使其不超出上下文窗口
max_tokens = 模型可见内容的 token 上限，按 DSH 的方法计量
summary_file = 用 FILE 中的文本替换最早的若干轮次，- 表示标准输入
after-help =
    先缩短最大的工具结果和工具参数，保留它们的开头和结尾。如果还不够，再用摘要替换最早的轮次，但最后一轮始终保留。整个过程不调用模型。

    示例:
      forge compact last --max-tokens 500000 --dry-run
      forge compact last --max-tokens 60000 --summary-file summary.md
